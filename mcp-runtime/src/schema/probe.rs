//! Finds the [facts](super::facts) about a tool's types, by decoding small made-up arguments at load.
//!
//! A *probe* puts the value in question where it belongs in its parameter, with samples for whatever
//! else is required on the way there. It is judged by the kinds of serde's errors, or by whether it ends
//! as another probe does. What a message says decides nothing.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value;

use super::describe::format_example;
use super::facts::{KeyMatcher, ObjectFacts, ScalarFacts};
use super::marks::NullMeaning;
use super::sample::MAX_SAMPLE_ITEMS;
use super::shape::{Alternative, Kind, List, Object, ShapeId, Shapes, Tag, Text};
use crate::api::generated::codec::Codec;
use crate::api::generated::param::{Param, ParamSource};
use crate::api::generated::watch::{ErrorKind, Observation};
use crate::text::object_text;

/// How many levels of arrays and objects a sample has at most.
const SAMPLE_DEPTH: u8 = 4;

/// No field or variant has this name.
const NO_NAME: &str = "\u{e000}";

/// A type that takes any of these, where the format does not, has not parsed it. They differ, so
/// that a check of the length or the characters alone does not pass for parsing.
const NONSENSE: [&str; 5] = ["x", "7", "NONSENSE", "nonsense", "this is not a value of any kind"];

/// The keys of an object, each with the JSON of its value.
type Members<'a> = Vec<(&'a str, String)>;

/// Where a value stands in a parameter.
#[derive(Clone)]
struct Site {
    codec: Codec,
    /// The JSON before the value, and after it.
    before: String,
    after: String,
    /// The value's position in each array or object around it.
    route: Vec<usize>,
}

/// How a probe ended.
struct ProbeResult {
    /// The message, if the type refused.
    refusal: Option<String>,
    seen: Observation,
}

impl Site {
    fn of(codec: Codec) -> Self {
        Self { codec, before: String::new(), after: String::new(), route: Vec::new() }
    }

    fn inside(&self, before: &str, position: usize, after: &str) -> Self {
        Self {
            codec: self.codec,
            before: format!("{}{before}", self.before),
            after: format!("{after}{}", self.after),
            route: [&self.route[..], &[position]].concat(),
        }
    }

    /// The site of the value under `key`, in an object here that has these `others` too.
    fn member(&self, key: &str, others: Members<'_>) -> Self {
        let comma = if others.is_empty() { "" } else { "," };
        self.inside(&format!("{{{}:", Value::from(key)), 0, &format!("{comma}{}", &object_text(others)[1..]))
    }

    fn probe(&self, json: &str) -> ProbeResult {
        self.decode(json, None)
    }

    fn probe_text(&self, text: &str) -> ProbeResult {
        self.probe(&Value::from(text).to_string())
    }

    /// What the type asks for here. It is empty where serde reads from a buffer.
    fn watch(&self) -> Observation {
        self.decode("{}", Some(&self.route)).seen
    }

    /// A type that panics over a made-up value must not keep the deployment from starting.
    fn decode(&self, json: &str, watched: Option<&[usize]>) -> ProbeResult {
        let json = [&self.before, json, &self.after].concat();
        match catch_unwind(AssertUnwindSafe(|| (self.codec.decode_observed)(&json, watched))) {
            Ok((decoded, seen)) => ProbeResult { refusal: decoded.err().map(|error| error.message()), seen },
            Err(_) => ProbeResult { refusal: Some(String::new()), seen: Observation::default() },
        }
    }
}

impl ProbeResult {
    fn is_ok(&self) -> bool {
        self.refusal.is_none()
    }

    fn has_duplicate(&self) -> bool {
        self.seen.errors.iter().any(|kind| matches!(kind, ErrorKind::DuplicateField(_)))
    }

    /// The names and aliases of each enum that did not know the variant.
    fn variants(&self) -> impl Iterator<Item = &'static str> {
        self.seen.errors.iter().flat_map(|kind| match kind {
            ErrorKind::UnknownVariant(names) => names.iter().copied(),
            _ => [].iter().copied(),
        })
    }
}

/// Fills in the facts of all `shapes`. `owner` gives the index of the parameter that takes a top-level key.
pub(super) fn learn_facts(shapes: &mut Shapes, params: &[Param], owner: impl Fn(&str) -> Option<usize>) {
    let mut prober = Prober { shapes, waiting: VecDeque::new(), scalars: Vec::new(), objects: Vec::new() };
    for (position, alternative) in shapes[Shapes::ROOT].alternatives.iter().enumerate() {
        if let Kind::Object(root) = &alternative.kind {
            let facts = prober.root(root, params, &owner);
            prober.objects.push((Shapes::ROOT, position, facts));
        }
    }
    // Going by breadth gives each shape its shortest probes. One that was met in a buffer is probed
    // again where it is met outside, as more can be seen there.
    let mut was_visible = HashMap::new();
    while let Some((id, site)) = prober.waiting.pop_front() {
        if !shapes[id].alternatives.iter().any(has_facts) || was_visible.get(&id) == Some(&true) {
            continue;
        }
        let seen = site.watch();
        let is_visible = seen.last_request.is_some();
        if was_visible.insert(id, is_visible) != Some(is_visible) {
            prober.shape(id, &site, &seen);
        }
    }

    let Prober { scalars, objects, .. } = prober;
    for (id, position, facts) in scalars {
        *shapes.all[id].alternatives[position].facts = facts;
    }
    shapes.has_optional_groups = objects.iter().any(|(_, _, facts)| !facts.droppable.is_empty());
    for (id, position, facts) in objects {
        if let Kind::Object(object) = &mut shapes.all[id].alternatives[position].kind {
            *object.facts = facts;
        }
    }
}

/// Whether there is anything to learn about the alternative, or about what it holds.
fn has_facts(alternative: &Alternative) -> bool {
    match &alternative.kind {
        Kind::Any | Kind::Null | Kind::Bool | Kind::Number { .. } => false,
        Kind::Integer { min, max } => *min < i64::MIN.into() || *max > u64::MAX.into(),
        Kind::Text(text) => text.format.is_some(),
        Kind::Decimal(_) | Kind::Choice(_) | Kind::List(_) | Kind::Object(_) => true,
    }
}

struct Prober<'a> {
    shapes: &'a Shapes,
    waiting: VecDeque<(ShapeId, Site)>,
    /// Each by its shape, and the position of its alternative there.
    scalars: Vec<(ShapeId, usize, ScalarFacts)>,
    objects: Vec<(ShapeId, usize, ObjectFacts)>,
}

/// The properties of an object that one type reads. That is all of them, except in the arguments object.
struct Fields<'a> {
    shapes: &'a Shapes,
    /// The shape that has the object as one of its alternatives.
    id: ShapeId,
    object: &'a Object,
    indices: Vec<usize>,
    site: &'a Site,
}

impl<'a> Prober<'a> {
    fn root(
        &mut self,
        object: &'a Object,
        params: &[Param],
        owner: impl Fn(&str) -> Option<usize>,
    ) -> ObjectFacts {
        let mut facts = ObjectFacts::default();
        for (position, param) in params.iter().enumerate() {
            let is_own = |index: &usize| owner(&object.properties[*index].name) == Some(position);
            let own = (0..object.properties.len()).filter(is_own);
            match param.source {
                ParamSource::Argument(codec) | ParamSource::Flatten(codec) if codec.is_untyped => {}
                ParamSource::Argument(codec) => {
                    self.waiting.extend(own.map(|index| (object.properties[index].shape, Site::of(codec))));
                }
                ParamSource::Flatten(codec) => {
                    let site = &Site::of(codec);
                    let fields = Fields {
                        shapes: self.shapes,
                        id: Shapes::ROOT,
                        object,
                        indices: own.collect(),
                        site,
                    };
                    self.fields(&fields, &site.watch(), &mut facts);
                    // Of several flattened parameters, only an enum tells the alternatives apart.
                    let has_same_fields = |other: &Object| {
                        let own = other.properties.iter().filter(|own| owner(&own.name) == Some(position));
                        own.map(|own| &*own.name).eq(fields.indices.iter().map(|&index| fields.name(index)))
                    };
                    facts.refuses_unknown_keys |=
                        !self.shapes.roots().all(has_same_fields) && fields.refuses_unknown_keys();
                    if owner(NO_NAME) == Some(position) {
                        self.entries(&fields);
                    }
                }
                ParamSource::Inject(..) => {}
            }
        }
        facts
    }

    fn shape(&mut self, id: ShapeId, site: &Site, seen: &Observation) {
        let shapes = self.shapes;
        for (position, alternative) in
            shapes[id].alternatives.iter().enumerate().filter(|(_, alternative)| has_facts(alternative))
        {
            let mut facts = ScalarFacts::default();
            match &alternative.kind {
                Kind::Object(object) => {
                    let fields =
                        Fields { shapes, id, object, indices: (0..object.properties.len()).collect(), site };
                    let mut facts = ObjectFacts::default();
                    self.fields(&fields, seen, &mut facts);
                    facts.refuses_unknown_keys = fields.refuses_unknown_keys();
                    self.entries(&fields);
                    self.objects.push((id, position, facts));
                }
                Kind::List(list) => self.items(list, site),
                Kind::Text(text) => facts = text_facts(text, site),
                Kind::Decimal(_) => {
                    facts.takes_long_decimals = site.probe_text(&format!("1{:040}", 0)).is_ok();
                }
                Kind::Choice(choices) => facts.aliases = choice_aliases(choices, site, seen),
                Kind::Integer { .. } if seen.last_request.is_none() => {
                    facts.refusal = site.probe("1").refusal;
                }
                Kind::Integer { .. } | Kind::Any | Kind::Null | Kind::Bool | Kind::Number { .. } => {}
            }
            self.scalars.push((id, position, facts));
        }
    }

    fn items(&mut self, list: &List, site: &Site) {
        let sample = |index| self.shapes.sample(list.at(index), SAMPLE_DEPTH);
        for at in (0..=list.prefix.len()).filter(|at| *at < list.length.max) {
            let before: Vec<_> = (0..at).map(|index| sample(index) + ",").collect();
            let after =
                (at + 1..list.length.min.min(MAX_SAMPLE_ITEMS)).map(|index| format!(",{}", sample(index)));
            let after: Vec<_> = after.collect();
            let site = site.inside(&format!("[{}", before.concat()), at, &format!("{}]", after.concat()));
            self.waiting.push_back((list.at(at), site));
        }
    }

    fn entries(&mut self, fields: &Fields<'_>) {
        for &(_, shape) in &fields.object.entries {
            // A schema does not say what a map's keys are parsed as. `0` will do for a text or a number.
            let site = |key| fields.site.member(key, fields.required_but(None));
            let parsed = ["uuid", "date", "ip", "uri"].into_iter().filter_map(format_example);
            let sample = self.shapes.sample(shape, SAMPLE_DEPTH);
            let taken = std::iter::once("0").chain(parsed).map(site).find(|site| site.probe(&sample).is_ok());
            self.waiting.push_back((shape, taken.unwrap_or_else(|| site("0"))));
        }
    }

    fn fields(&mut self, fields: &Fields<'_>, seen: &Observation, facts: &mut ObjectFacts) {
        let object = fields.object;
        let matcher = fields.matcher(seen);
        for &index in &fields.indices {
            let property = &object.properties[index];
            let site = fields.site.member(&property.name, fields.required_but(Some(index)));
            if let Some(Tag::Value(tag, own)) = &object.tag
                && *tag == index
            {
                facts.is_chosen_by_tag = fields.is_chosen_by_tag(index, own);
                let aliases = fields.tag_aliases(index, own, &site);
                self.scalars.push((property.shape, 0, ScalarFacts { aliases, ..ScalarFacts::default() }));
                continue;
            }
            self.waiting.push_back((property.shape, site));
            if object.is_map {
                continue;
            }
            let is_opaque =
                matcher.iter().flat_map(|matcher| &matcher.cases).all(|(_, known)| *known != index);
            let shape = &self.shapes[property.shape];
            let may_lack_default =
                shape.is_nullable() && shape.default.is_none() && shape.null_meaning != NullMeaning::Absent;
            let is_asked = if property.required { is_opaque } else { may_lack_default };
            facts.opaque.extend(is_opaque.then_some(index));
            facts.droppable.extend((is_opaque && fields.is_droppable(index)).then_some(index));
            facts.enforced.extend((is_asked && fields.is_enforced(index)).then_some(index));
            facts.has_clashing_alias |=
                is_opaque && self.shapes.has_nested_tries && fields.has_clashing_alias(index);
        }
        facts.matchers.extend(matcher);
    }
}

impl<'a> Fields<'a> {
    fn name(&self, index: usize) -> &'a str {
        &self.object.properties[index].name
    }

    fn sample(&self, index: usize) -> (&'a str, String) {
        (self.name(index), self.shapes.sample(self.object.properties[index].shape, SAMPLE_DEPTH))
    }

    fn required_but(&self, except: Option<usize>) -> Members<'a> {
        let is_kept = |index: &usize| self.object.properties[*index].required && Some(*index) != except;
        self.indices.iter().copied().filter(is_kept).map(|index| self.sample(index)).collect()
    }

    /// Decodes the required properties but the one at `index`, and then `more`.
    fn probe(&self, index: usize, more: impl IntoIterator<Item = (&'a str, String)>) -> ProbeResult {
        self.site.probe(&object_text(self.required_but(Some(index)).into_iter().chain(more)))
    }

    fn matcher(&self, seen: &Observation) -> Option<KeyMatcher> {
        let matcher = seen.matcher.filter(|_| !self.object.is_map)?;
        let case = |name: &str| catch_unwind(|| matcher(name)).ok().flatten();
        let other = case(NO_NAME);
        let known = |&index: &usize| Some((case(self.name(index)).filter(|own| Some(*own) != other)?, index));
        let cases: Vec<_> = self.indices.iter().filter_map(known).collect();
        (!cases.is_empty()).then_some(KeyMatcher { matcher, cases })
    }

    /// schemars calls every `Option` optional, but serde requires one that has `deserialize_with`
    /// and no `default`.
    fn is_enforced(&self, index: usize) -> bool {
        // serde reports only the first field that is missing, so no other may be.
        let nulls = self.indices.iter().filter(|&&other| other != index).filter_map(|&other| {
            let property = &self.object.properties[other];
            let is_null = !property.required && self.shapes[property.shape].is_nullable();
            is_null.then(|| (self.name(other), "null".to_owned()))
        });
        let without = self.probe(index, nulls.clone());
        let is_missing =
            |kind: &ErrorKind| matches!(kind, ErrorKind::MissingField(name) if *name == self.name(index));
        // In an untagged enum, it can be another variant that misses an optional field.
        let decodes_with_it = || self.probe(index, nulls.chain([self.sample(index)])).is_ok();
        without.seen.errors.iter().any(is_missing)
            && (self.object.properties[index].required
                || (!without.is_ok() && (!without.seen.has_retried || decodes_with_it())))
    }

    /// An optional group discards the error that a repeat of its field causes. Where the samples do not decode,
    /// any field could be in one. `arguments/dropped.rs` says why a required field is repeated in another way.
    fn is_droppable(&self, index: usize) -> bool {
        let Self { object, id, .. } = *self;
        let is_required = object.properties[index].required;
        // An untagged variant that fails leaves the value to the next, which may know fewer keys.
        let is_in_group = object.flattens || self.shapes[id].may_shadow();
        if is_required && !is_in_group {
            return false;
        }
        let usual = self.site.probe(&object_text(self.required_but(None)));
        if !usual.is_ok() {
            return is_in_group || object.tag.is_some() || id == Shapes::ROOT;
        }
        let first = if is_required { (self.name(index), "null".to_owned()) } else { self.sample(index) };
        let repeated = self.probe(index, [first, self.sample(index)]);
        // A group that fails for what the samples lack may never have read this field.
        repeated.is_ok() && (repeated.seen.errors != usual.seen.errors || !usual.seen.errors.is_empty())
    }

    fn refuses_unknown_keys(&self) -> bool {
        if !self.shapes[self.id].may_shadow() {
            return false;
        }
        let usual = self.required_but(None);
        let unknown = std::iter::once((NO_NAME, "null".to_owned()));
        let with_unknown = self.site.probe(&object_text(unknown.chain(usual.clone())));
        !with_unknown.is_ok()
            && (with_unknown.seen.errors.contains(&ErrorKind::UnknownField)
                || self.site.probe(&object_text(usual)).is_ok())
    }

    /// serde refuses a field's name and its alias together as a duplicate.
    fn has_clashing_alias(&self, index: usize) -> bool {
        let others = self.shapes.property_names.iter().filter(|name| self.object.position(name).is_none());
        let others = others.map(|name| (name.as_str(), "null".to_owned()));
        self.probe(index, std::iter::once(self.sample(index)).chain(others)).has_duplicate()
    }

    /// A struct that has a field with one possible value looks like a variant, but reads its fields in order.
    fn is_chosen_by_tag(&self, tag: usize, own: &str) -> bool {
        let others = self.indices.iter().filter(|&&index| index != tag).map(|&index| self.sample(index));
        let outcome = self.probe(
            tag,
            others.clone().chain(others).chain([(self.name(tag), Value::from(NO_NAME).to_string())]),
        );
        !outcome.has_duplicate() && outcome.variants().any(|name| name == own)
    }

    /// The aliases that lead to a variant with this one's fields. serde does not say which variant that is.
    fn tag_aliases(&self, tag: usize, own: &str, site: &Site) -> Vec<(&'static str, Option<usize>)> {
        // A field that is sent twice is a duplicate only in a variant that has it.
        let behaviour = |name: &str| -> Vec<_> {
            let probe = |&index: &usize| {
                let doubled = std::iter::repeat_n(self.sample(index), if index == tag { 0 } else { 2 });
                self.probe(
                    tag,
                    std::iter::once((self.name(tag), Value::from(name).to_string())).chain(doubled),
                )
                .refusal
            };
            self.indices.iter().map(probe).collect()
        };
        let is_listed = |name: &str| {
            self.shapes[self.id]
                .objects()
                .any(|variant| matches!(&variant.tag, Some(Tag::Value(_, own)) if own == name))
        };
        let is_alias = |name: &&str| {
            !is_listed(name) && behaviour(name) == behaviour(own) && behaviour(NO_NAME) != behaviour(own)
        };
        site.probe_text(NO_NAME).variants().filter(is_alias).map(|alias| (alias, None)).collect()
    }
}

fn text_facts(text: &Text, site: &Site) -> ScalarFacts {
    // A probe can fail over the samples around the text. Then it fails in the same way for a good text.
    let good = site.probe(&Value::from(text.format.as_deref().and_then(format_example)).to_string());
    let is_refused = |content: &&str| {
        let outcome = site.probe_text(content);
        !outcome.is_ok() && outcome.refusal != good.refusal
    };
    let has_format = |content: &str| {
        text.format_rule
            .as_ref()
            .is_none_or(|rule| rule.check(&content.into(), content.len(), |_| true).is_ok())
    };
    ScalarFacts {
        parses_text: NONSENSE.iter().all(|nonsense| has_format(nonsense) || is_refused(nonsense)),
        refused_placeholders: ["", "null"].into_iter().filter(is_refused).collect(),
        ..ScalarFacts::default()
    }
}

fn choice_aliases(choices: &[Value], site: &Site, seen: &Observation) -> Vec<(&'static str, Option<usize>)> {
    let Some(first) = choices.iter().find_map(Value::as_str) else { return Vec::new() };
    // The enum's other variants, which hold data, are among the names too.
    let is_alias = |name: &&str| {
        choices.iter().all(|choice| choice != name)
            && site.probe_text(name).refusal == site.probe_text(first).refusal
    };
    let choice = |alias: &str| {
        let matcher = seen.matcher?;
        let case = matcher(alias)?;
        choices.iter().position(|choice| choice.as_str().and_then(matcher) == Some(case))
    };
    site.probe_text(NO_NAME).variants().filter(is_alias).map(|alias| (alias, choice(alias))).collect()
}
