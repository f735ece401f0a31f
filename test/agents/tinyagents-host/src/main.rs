//! A host for the tests. It takes a workspace, and answers each line of JSON on its input with one line.

use serde_json::{from_value, json, Value};
use std::io::stdin;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{channel, RecvTimeoutError};
use std::time::Duration;
use tinyagents::session::{run_ledger::*, *};

type Answer = Result<Value, Box<dyn std::error::Error>>;

fn say(dir: &Path, id: &str, role: &str, text: &str) -> tinyagents::Result<i64> {
    record_message(dir, id, role, text, None, None, None, None)
}

/// Records a run of one kind, with an event and its telemetry.
fn run(dir: &Path, id: &str, kind: &str, status: &str) -> Answer {
    match kind {
        "workflow" => drop(upsert_workflow_run(
            dir,
            WorkflowRunUpsert {
                id: id.into(),
                definition_id: "flow".into(),
                status: WorkflowRunStatus::parse(status),
                input: json!({}),
                phase_states: json!({}),
                child_run_ids: vec![],
                parent_thread_id: None,
                summary: None,
                started_at: None,
                completed_at: None,
            },
        )?),
        "team" => drop(upsert_agent_team(
            dir,
            AgentTeamUpsert {
                id: id.into(),
                lead_agent_id: "lead".into(),
                status: AgentTeamStatus::parse(status),
                parent_thread_id: None,
                summary: None,
                created_at: None,
                closed_at: None,
            },
        )?),
        _ => drop(upsert_agent_run(
            dir,
            AgentRunUpsert {
                id: id.into(),
                kind: AgentRunKind::Subagent,
                status: AgentRunStatus::parse(status),
                metadata: json!({}),
                parent_run_id: None,
                parent_thread_id: None,
                agent_id: None,
                prompt_ref: None,
                worker_thread_id: None,
                task_board_id: None,
                task_card_id: None,
                checkpoint_path: None,
                checkpoint: None,
                summary: None,
                error: None,
                started_at: None,
                completed_at: None,
            },
        )?),
    }
    append_run_event(dir, RunEventAppend { run_id: id.into(), event_type: "step".into(), payload: json!({}) })?;
    Ok(json!(upsert_run_telemetry(dir, RunTelemetryUpsert { run_id: id.into(), ..Default::default() })?))
}

/// Says "ready", then writes to a session until the input ends. Gives the number of messages, and every error.
fn keep_writing(dir: &Path, id: &str) -> Answer {
    let (open, closed) = channel::<()>();
    std::thread::spawn(move || {
        stdin().lines().count();
        drop(open);
    });
    say(dir, id, "user", "beat")?;
    println!("\"ready\"");
    let (mut written, mut errors) = (1, vec![]);
    while closed.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
        match say(dir, id, "user", "beat") {
            Ok(_) => written += 1,
            Err(error) => errors.push(error.to_string()),
        }
    }
    Ok(json!({ "written": written, "errors": errors }))
}

fn answer(dir: &Path, call: &Value) -> Answer {
    let text = |place: usize| call[place].as_str().unwrap_or_default();
    let id = text(1);
    Ok(match text(0) {
        "start" => json!(record_session_start(
            dir,
            id,
            "planner",
            "Planner",
            id,
            call[2].as_str(),
            None,
            Some("cli"),
            None,
            None
        )?),
        "say" => json!(say(dir, id, text(2), text(3))?),
        "call" => json!(record_tool_call(dir, id, None, text(2), Some("{}"), Some("done"), "ok", None)?),
        "end" => json!(record_session_end(dir, id, SessionStatus::parse(text(2)), 1, 10, 5, 0, 0.0)?),
        "run" => run(dir, id, text(2), text(3))?,
        "cap" => json!(set_fts_snippet_bytes(from_value(call[1].clone())?)),
        "search" => json!(search_sessions(dir, &from_value(json!({ "query": call[1], "limit": 500 }))?)?.sessions),
        "messages" => json!(list_messages(dir, id, None)?),
        "retain" => json!(apply_retention(dir, from_value(call[1].clone())?)?),
        "keep-writing" => keep_writing(dir, id)?,
        other => return Err(format!("unknown call: {other}").into()),
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = PathBuf::from(std::env::args().nth(1).ok_or("no workspace")?);
    let mut line = String::new();
    while stdin().read_line(&mut line)? > 0 {
        println!("{}", answer(&dir, &serde_json::from_str(&line)?)?);
        line.clear();
    }
    Ok(())
}
