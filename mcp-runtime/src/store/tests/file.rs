//! The file through crashes and damage.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;
use std::time::Duration;

use futures_util::future::join_all;
use tempfile::TempDir;

use super::{LONG, account, file_store, put, store};
use crate::store::backend::BackendError;
use crate::store::batch::Batched;
use crate::store::change::{Change, Condition};
use crate::store::{Backend, Store};

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a file that has the keys `0` to `299`, and that nobody writes any more.
    async fn with_claims() -> Self {
        let original = Self::new();
        let store = store(original.open());
        for round in 0..3 {
            join_all((0..100).map(async |n| {
                store.set(put(&(round * 100 + n).to_string(), "claimed", LONG)).await.unwrap();
            }))
            .await;
        }
        let copy = Self::new();
        fs::copy(original.path(), copy.path()).unwrap();
        copy
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("mcp.store")
    }

    fn open(&self) -> Batched {
        file_store(&self.path(), "test", 1 << 30)
    }
}

/// Why a claim is refused.
async fn refusal(file: &Batched) -> String {
    let claim = Change::Put {
        value: "again".into(),
        ttl: LONG,
        owner: account("anyone"),
        only_if: Condition::IsFree,
    };
    match file.change("0", claim).await {
        Err(BackendError::Down(cause)) => cause,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn processes_that_start_at_once_get_one_secret() {
    let folder = Folder::new();
    let files = [(); 6].map(|()| folder.open());
    for opened in join_all(files.iter().map(|file| file.get("key"))).await {
        assert_eq!(opened, Ok(None));
    }
    assert!(files.iter().all(|file| file.secret().is_some() && file.secret() == files[0].secret()));
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 1);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&folder.path().metadata().unwrap()) & 0o777, 0o600);
}

#[tokio::test]
async fn a_file_that_is_cut_short_or_no_store_is_refused_and_left_alone() {
    let whole = fs::read(Folder::with_claims().await.path()).unwrap();
    for bytes in
        [&[][..], b"SQLite format 3\0", &whole[..100], &whole[..whole.len() / 8], &vec![0; whole.len()]]
    {
        let folder = Folder::new();
        fs::write(folder.path(), bytes).unwrap();
        let cause = refusal(&folder.open()).await;
        assert!(cause.contains("mcp.store is damaged"), "{} bytes: {cause}", bytes.len());
        assert!(fs::read(folder.path()).unwrap() == bytes, "{} bytes", bytes.len());
    }
}

#[tokio::test]
async fn damage_to_any_page_is_noticed_or_loses_nothing() {
    let whole = fs::read(Folder::with_claims().await.path()).unwrap();
    let in_use = whole.chunks(4096).enumerate().filter(|(_, page)| page.iter().any(|byte| *byte != 0));
    let header = (0..320).step_by(8).map(|at| at + 1);
    let mut noticed = 0;
    for at in header.chain(in_use.map(|(number, _)| number * 4096 + 20)) {
        let folder = Folder::new();
        let mut bytes = whole.clone();
        bytes[at] ^= 0xff;
        fs::write(folder.path(), bytes).unwrap();
        let file = folder.open();
        let read = join_all((0..300).map(async |n| file.get(&n.to_string()).await)).await;
        let is_whole = read.iter().all(|value| *value == Ok(Some("claimed".to_owned())));
        assert!(is_whole || read.iter().all(Result::is_err), "byte {at}");
        noticed += usize::from(!is_whole);
    }
    assert!(noticed > 5, "{noticed}");
}

#[tokio::test]
async fn a_newer_format_is_refused_even_by_a_process_that_has_the_file_open() {
    let folder = Folder::with_claims().await;
    let running = folder.open();
    running.get("0").await.unwrap();
    let newer = redb::Builder::new()
        .set_concurrency_mode(redb::ConcurrencyMode::MultiWriter)
        .open(folder.path())
        .unwrap();
    let transaction = newer.begin_write().unwrap();
    transaction
        .open_table(redb::TableDefinition::<&str, &[u8]>::new("about"))
        .unwrap()
        .insert("format", &b"2"[..])
        .unwrap();
    transaction.commit().unwrap();
    for file in [running, folder.open()] {
        assert!(refusal(&file).await.contains("has format version \"2\""));
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_file_that_is_removed_while_in_use_is_not_begun_anew() {
    let folder = Folder::with_claims().await;
    let running = folder.open();
    running.get("0").await.unwrap();
    fs::remove_file(folder.path()).unwrap();
    assert!(refusal(&running).await.contains("was removed or replaced"));
    folder.open().get("0").await.unwrap();
    tokio::time::sleep(Duration::from_millis(1100)).await;
    assert!(refusal(&running).await.contains("was removed or replaced"));
}

#[cfg(unix)]
#[tokio::test]
async fn an_older_copy_in_the_place_of_the_file_is_refused() {
    let folder = Folder::with_claims().await;
    let backup = folder.path().with_extension("backup");
    fs::copy(folder.path(), &backup).unwrap();
    let running = folder.open();
    running.change("0", Change::Prolong(LONG)).await.unwrap();
    fs::rename(backup, folder.path()).unwrap();
    for _ in 0..2 {
        assert!(refusal(&running).await.contains("was removed or replaced"));
        tokio::time::sleep(Duration::from_millis(1100)).await;
    }
}

#[tokio::test]
async fn the_room_of_expired_records_is_used_again() {
    let folder = Folder::new();
    let store = store(folder.open());
    let value = "x".repeat(1000);
    let mut sizes = Vec::new();
    for round in 0..6 {
        let keys: Vec<_> = (0..1000).map(|n| format!("{round} {n}")).collect();
        for keys in keys.chunks(100) {
            join_all(
                keys.iter()
                    .map(async |key| store.set(put(key, &value, Duration::from_millis(1))).await.unwrap()),
            )
            .await;
        }
        sizes.push(folder.path().metadata().unwrap().len());
        // Until the next sweep is due.
        tokio::time::sleep(Duration::from_millis(1050)).await;
    }
    assert!(sizes[5] <= *sizes[..2].iter().max().unwrap(), "{sizes:?}");
}

#[tokio::test]
async fn a_removed_key_stays_removed_once_its_rows_are_deleted() {
    let folder = Folder::with_claims().await;
    let file = folder.open();
    let remove = async |n: usize| file.change(&n.to_string(), Change::Remove("claimed".to_owned())).await;
    assert!(join_all((0..299).map(remove)).await.iter().all(|removed| *removed == Ok(true)));
    for _ in 0..3 {
        let reopened = folder.open();
        let read = join_all((0..299).map(async |n| reopened.get(&n.to_string()).await)).await;
        assert!(read.iter().all(|value| *value == Ok(None)));
        assert_eq!(reopened.change("299", Change::Prolong(LONG)).await, Ok(true));
    }
}

/// Claims the keys from `CLAIM_FROM` on, eight at a time, and prints each that it gets.
async fn claim_until_killed(store: Store, from: usize) {
    let name = std::process::id().to_string();
    for first in (from..from + 100_000).step_by(8) {
        let claim = async |key: usize| {
            if store.insert(put(&key.to_string(), &name, LONG)).await.unwrap() {
                println!("claimed {key}");
            }
        };
        join_all((first..first + 8).map(claim)).await;
    }
}

/// This test program again, as a writer.
struct Writer {
    process: Child,
    claimed: JoinHandle<Vec<usize>>,
    progress: std::sync::mpsc::Receiver<()>,
}

impl Writer {
    fn start(folder: &Folder, from: usize) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args(["--nocapture", "kill_9"])
            .env("CLAIM_IN", folder.path())
            .env("CLAIM_FROM", from.to_string());
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines().map_while(Result::ok);
        let keys = lines.filter_map(|line| line.split_once("claimed ")?.1.parse().ok());
        let (report, progress) = std::sync::mpsc::channel();
        Self {
            process,
            claimed: std::thread::spawn(move || keys.inspect(|_| _ = report.send(())).collect()),
            progress,
        }
    }

    fn kill(mut self, claims: &mut HashMap<usize, u32>) {
        assert!(self.process.try_wait().unwrap().is_none(), "the writer has failed");
        self.process.kill().unwrap();
        self.process.wait().unwrap();
        for key in self.claimed.join().unwrap() {
            assert_eq!(claims.insert(key, self.process.id()), None, "{key} was given twice");
        }
    }
}

#[tokio::test]
async fn kill_9_of_two_writers_loses_no_claim_and_gives_none_twice() {
    if let (Ok(path), Ok(from)) = (std::env::var("CLAIM_IN"), std::env::var("CLAIM_FROM")) {
        return claim_until_killed(store(file_store(path.as_ref(), "test", 1 << 30)), from.parse().unwrap())
            .await;
    }
    let folder = Folder::new();
    let mut claims = HashMap::new();
    let mut writers = vec![Writer::start(&folder, 0)];
    for round in 0..40_u64 {
        let writer =
            Writer::start(&folder, claims.keys().max().map_or(0, |last: &usize| last.saturating_sub(50)));
        // Some are killed while they make or open the file, and the others in mid-stream.
        if round % 4 != 0 {
            writer.progress.recv_timeout(Duration::from_mins(1)).unwrap();
        }
        writers.push(writer);
        std::thread::sleep(Duration::from_micros(round * 7919 % 30_000));
        writers.remove(usize::from(round % 3 == 0)).kill(&mut claims);
    }
    writers.remove(0).kill(&mut claims);

    let store = store(folder.open());
    assert!(claims.len() > 100, "{}", claims.len());
    for (key, writer) in claims {
        assert_eq!(store.get(&key.to_string()).await, Ok(Some(writer.to_string())), "{key}");
    }
}
