//! An annotated block, and the values that can be served as one.
//!
//! `#[mcp_api]` implements [`Block`] for the block's type. [`Holds`] extends that to an `Arc` of the
//! type, and [`Api`], which `App::api` takes, to a list of blocks that `blocks!` has chosen.
//!
//! These traits have type parameters that nobody writes, such as `How`. Impls that would overlap
//! are allowed when they differ in such a parameter, and rustc infers it from the one impl that fits.

use std::marker::PhantomData;
use std::sync::Arc;

use super::erased::ApiObject;
use super::tool::Tool;

/// One `#[mcp_api]` block. One that is not included has no tools here.
#[derive(Clone, Copy)]
pub struct BlockInfo {
    pub name: &'static str,
    pub included: bool,
    pub prefix: Option<&'static str>,
    pub docs: &'static [&'static str],
    /// A caller needs these for everything in it.
    pub scopes: &'static [&'static str],
    pub open_world: Option<bool>,
    /// Those of its methods.
    pub tools: &'static [Tool],
    /// For each of its free functions, the kinds that it is marked as.
    pub functions: &'static [&'static [Tool]],
}

impl BlockInfo {
    /// Each kind that each of its methods and functions is marked as.
    pub(crate) fn marked(&self) -> impl Iterator<Item = &'static Tool> + Clone + use<> {
        self.tools.iter().chain(self.functions.iter().copied().flatten())
    }
}

/// A type that has an `#[mcp_api]` block.
///
/// `Marker` is private to the block, which lets it implement this for a foreign type.
/// `Name` holds the hash of its name, which lets `blocks!` choose among several.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no `#[mcp_api]` block of this name",
    label = "a block's name is its `name` key, else its trait's name, else its type's"
)]
pub trait Block<Marker, Name> {
    const INFO: BlockInfo;
}

/// A block's name as a type. A bare constant would do, but where rustc cannot infer one, it reports
/// that as an error of its own.
pub struct Hashed<const HASH: u64>;

/// The FNV-1a hash of a block's name, since a string cannot be a const parameter.
pub const fn hash(name: &str) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    let mut rest = name.as_bytes();
    while let [byte, tail @ ..] = rest {
        hash = (hash ^ *byte as u64).wrapping_mul(0x0100_0000_01b3);
        rest = tail;
    }
    hash
}

/// `Send + Sync + 'static`, with a compile error in our words.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an API object, as it is not `Send + Sync`",
    label = "calls share it between threads: write `Arc` for `Rc`, and keep other such fields in a `Mutex`"
)]
pub trait Shareable {}

#[diagnostic::do_not_recommend]
impl<T: ?Sized + Send + Sync + 'static> Shareable for T {}

/// Compiles only if calls can share a `T`.
pub const fn is_shared<T: ?Sized + Shareable>() {}

/// A value or an `Arc` with the block `Name`. `How` is inferred, and keeps the impls apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no `#[mcp_api]` block of this name",
    label = "a block's name is its `name` key, else its trait's name, else its type's"
)]
pub trait Holds<How, Name>: 'static {
    const INFO: BlockInfo;
    fn into_object(self) -> ApiObject;
}

/// The `How` of a value that has the block itself.
pub struct Owned<Marker>(PhantomData<Marker>);
/// The `How` of an `Arc` of such a value.
pub struct Shared<Marker>(PhantomData<Marker>);

#[diagnostic::do_not_recommend]
impl<T: Block<Marker, Name> + Send + Sync + 'static, Marker, Name> Holds<Owned<Marker>, Name> for T {
    const INFO: BlockInfo = <T as Block<Marker, Name>>::INFO;

    fn into_object(self) -> ApiObject {
        Arc::new(Arc::new(self))
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized + Block<Marker, Name> + Send + Sync + 'static, Marker, Name> Holds<Shared<Marker>, Name>
    for Arc<T>
{
    const INFO: BlockInfo = <T as Block<Marker, Name>>::INFO;

    fn into_object(self) -> ApiObject {
        Arc::new(self)
    }
}

/// What `App::api` takes: a value with one `#[mcp_api]` block, an `Arc` of one, or `blocks!(..)`.
///
/// `How` is inferred. If the compiler asks for it, the type has several blocks: name them with
/// [`blocks!`](crate::blocks).
///
/// ```
/// # struct Greeter;
/// # #[mcp_runtime::mcp_api(include_in_mcp)]
/// # impl Greeter {
/// #     #[mcp_tool(read_only)]
/// #     fn greet(name: &str) -> String { format!("Hello, {name}!") }
/// # }
/// use mcp_runtime::{Api, App, testing::Client};
///
/// fn app_of<How>(api: impl Api<How>) -> App {
///     App::new("hello", "1.0.0").api(api)
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), mcp_runtime::BoxError> {
/// let app = app_of(std::sync::Arc::new(Greeter));
/// assert_eq!(Client::new(&app).await?.tool_names(), ["greet"]);
/// # Ok(()) }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an API object",
    label = "give this type an `#[mcp_api]` impl, and make it `Send + Sync + 'static`",
    note = "an annotated trait is served as `Arc<dyn Trait>`"
)]
pub trait Api<How>: 'static {
    #[doc(hidden)]
    fn blocks() -> Vec<BlockInfo>;
    #[doc(hidden)]
    fn into_object(self) -> ApiObject;
}

/// One block of a value, as a type.
pub struct Named<How, Name>(PhantomData<(How, Name)>);

#[diagnostic::do_not_recommend]
impl<T: Holds<How, Name>, How, Name> Api<Named<How, Name>> for T {
    fn blocks() -> Vec<BlockInfo> {
        vec![T::INFO]
    }

    fn into_object(self) -> ApiObject {
        Holds::into_object(self)
    }
}

/// A value and, as a type, the blocks to serve: `api_with` must know them before it has a value.
pub struct Blocks<T, List>(T, PhantomData<fn() -> List>);

impl<T> Blocks<T, ()> {
    pub fn new(value: T) -> Self {
        Self(value, PhantomData)
    }
}

impl<T, List> Blocks<T, List> {
    pub fn and<Name, How>(self) -> Blocks<T, (List, Named<How, Name>)>
    where
        T: Holds<How, Name>,
    {
        Blocks(self.0, PhantomData)
    }
}

/// A list of `T`'s blocks as a type: `()` is the empty list, and `(Rest, Named<..>)` adds one.
pub trait ListOf<T> {
    fn blocks() -> Vec<BlockInfo> {
        Vec::new()
    }
}

impl<T> ListOf<T> for () {}

impl<T: Holds<How, Name>, Rest: ListOf<T>, How, Name> ListOf<T> for (Rest, Named<How, Name>) {
    fn blocks() -> Vec<BlockInfo> {
        [Rest::blocks(), vec![T::INFO]].concat()
    }
}

#[diagnostic::do_not_recommend]
impl<T, Rest, How, Name> Api<()> for Blocks<T, (Rest, Named<How, Name>)>
where
    T: Holds<How, Name>,
    Rest: ListOf<T> + 'static,
    How: 'static,
    Name: 'static,
{
    fn blocks() -> Vec<BlockInfo> {
        <(Rest, Named<How, Name>)>::blocks()
    }

    fn into_object(self) -> ApiObject {
        Holds::into_object(self.0)
    }
}

/// Names the blocks to serve of a value, or an `Arc`, whose type has several.
///
/// ```
/// # use mcp_runtime::{blocks, mcp_api};
/// struct Clients;
///
/// #[mcp_api(include_in_mcp = true)]
/// impl Clients {
///     #[mcp_tool(read_only)]
///     fn count(&self) -> u32 { 0 }
/// }
///
/// #[mcp_api(include_in_mcp = true, name = "Admin")]
/// impl Clients {
///     #[mcp_tool]
///     fn reindex(&self) {}
/// }
///
/// let both = blocks!(Clients, "Clients", "Admin");
/// ```
#[macro_export]
macro_rules! blocks {
    ($value:expr, $($name:literal),+ $(,)?) => {
        $crate::__private::Blocks::new($value)$(.and::<$crate::__private::Hashed<{ $crate::__private::hash($name) }>, _>())+
    };
}
