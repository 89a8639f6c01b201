//! The audit log against real files and pipes. `tests/it/outlets.rs` tests it in a served process.

use std::path::Path;

use super::*;

fn append(log: &AuditLog, tool: &str) {
    log.append(&Line {
        version: VERSION,
        time: jiff::Timestamp::UNIX_EPOCH,
        deployment: "test",
        caller: Who { subject: "bot", tenant: None, client: None },
        kind: None,
        tool,
        arguments: None,
        bound: None,
        outcome: "ok",
        code: None,
        duration_ms: 1.0,
        reference: None,
        approval: None,
        question: None,
        answers: None,
    });
}

/// The tool of each line. Panics on a line that is not whole.
fn tools(text: &str) -> Vec<String> {
    assert!(text.is_empty() || text.ends_with('\n'));
    let tool = |line: &str| line.parse::<serde_json::Value>().unwrap()["tool"].as_str().unwrap().to_owned();
    text.lines().map(tool).collect()
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

#[tokio::test]
async fn half_a_line_at_the_end_is_kept_and_ended_once() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("audit.jsonl");
    std::fs::write(&path, "{\"version\":1,\"ti").unwrap();
    let logs = [AuditLog::open(&path).unwrap(), AuditLog::open(&path).unwrap()];
    append(&logs[0], "first");
    append(&logs[1], "second");
    assert_eq!(logs[1].close().await, 0);
    assert_eq!(tools(read(&path).strip_prefix("{\"version\":1,\"ti\n").unwrap()), ["first", "second"]);
}

#[tokio::test]
async fn a_log_takes_lines_after_its_closing_and_after_another_user_has_left() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("audit.jsonl");
    let staying = AuditLog::open(&path).unwrap();
    let leaving = AuditLog::open(&path).unwrap();
    append(&leaving, "first");
    assert_eq!((leaving.close().await, staying.close().await), (0, 0));
    drop(leaving);
    append(&staying, "second");
    assert_eq!(staying.close().await, 0);
    assert_eq!(tools(&read(&path)), ["first", "second"]);
}

#[cfg(target_os = "linux")]
mod pipes {
    use std::fs::File;
    use std::io::Read;

    use rustix::fs::{CWD, Mode, OFlags};

    use super::*;

    /// A named pipe, and a reader that reads only when it is told to.
    fn pipe(folder: &Path) -> (PathBuf, File) {
        let path = folder.join("audit.pipe");
        rustix::fs::mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR).unwrap();
        let reader = rustix::fs::open(&path, OFlags::RDONLY | OFlags::NONBLOCK, Mode::empty()).unwrap();
        (path, reader.into())
    }

    /// Reads until the log has caught up.
    async fn resume(reader: &mut File, log: &AuditLog) -> String {
        let mut bytes = Vec::new();
        for _ in 0..30_000 {
            let has_caught_up = log.is_writable().await;
            reader.read_to_end(&mut bytes).ok();
            if has_caught_up {
                return String::from_utf8(bytes).unwrap();
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        panic!("the log never recovered");
    }

    #[tokio::test]
    async fn long_lines_of_two_deployments_stay_whole_through_a_pause_and_a_reopening() {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut reader) = pipe(folder.path());
        let logs = [AuditLog::open(&path).unwrap(), AuditLog::open(&path).unwrap()];
        let sent: Vec<_> = (0..200).map(|number| format!("{number:9000}")).collect();
        sent.iter().zip(logs.iter().cycle()).for_each(|(tool, log)| append(log, tool));
        assert!(!logs[0].is_writable().await);
        logs[0].reopen();
        assert!(tools(&resume(&mut reader, &logs[0]).await) == sent);
        assert_eq!((logs[0].close().await, logs[1].close().await), (0, 0));
    }

    #[tokio::test]
    async fn every_line_is_either_read_or_counted_for_its_own_deployment() {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut reader) = pipe(folder.path());
        let busy = AuditLog::open(&path).unwrap();
        let quiet = AuditLog::open(&path).unwrap();
        append(&quiet, "early");
        let tool = "x".repeat(100_000);
        let sent = queue::MAX_WAITING_BYTES / 100_000 + 20;
        (0..sent).for_each(|_| append(&busy, &tool));
        assert!(!busy.is_writable().await);
        let received = tools(&resume(&mut reader, &busy).await).len() - 1;
        assert!(received < sent);
        assert_eq!(busy.close().await, (sent - received) as u64);
        assert_eq!(quiet.close().await, 0);
    }

    #[tokio::test]
    async fn a_line_that_a_pipe_took_in_part_goes_whole_to_the_next_file() {
        let folder = tempfile::tempdir().unwrap();
        let (path, _reader) = pipe(folder.path());
        let log = AuditLog::open(&path).unwrap();
        let tool = "x".repeat(2 << 20);
        append(&log, &tool);
        assert!(!log.is_writable().await);
        std::fs::remove_file(&path).unwrap();
        log.reopen();
        resume(&mut File::open("/dev/null").unwrap(), &log).await;
        assert!(tools(&read(&path)) == [tool]);
    }
}
