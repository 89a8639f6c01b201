"""What must hold for each agent. `main.py` runs this file once for each trial, in namespaces of its own.

The table in `book/src/clients.md` states what these assert, so change the two together.
"""

import json
import re
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from agents import AGENTS, CLAUDE_CODE, CODEX, GEMINI_CLI, OPENCODE, Agent
from depot import NAME, VARIABLES, Crm
from session import Place, Session
from web import Json

# In seconds. Three of the agents give up on a server that is silent for 60.
OVER_A_MINUTE = 70
APPROVALS = 'approvals.scope = "approve"'
YES: Json = {"action": "accept", "content": {"approve": True}}


def expect(text: str, told: str) -> None:
    assert text in told, f"the model should have been told `{text}`, but was told: {told}"


def find(pattern: str, told: str) -> str:
    found = re.search(pattern, told)
    assert found, f"the model should have been told something like `{pattern}`, but was told: {told}"
    return found[1]


def long_call(place: Place, agent: Agent) -> None:
    """A call that reports nothing for over a minute ends with its result, with no config on either side."""
    with Session(place, agent) as session:
        expect(f"counted for {OVER_A_MINUTE} seconds", session.call("take_stock", seconds=OVER_A_MINUTE))
        assert session.depot.writes() == ["take stock"]
        (call,) = session.tap.sent("tools/call")
        assert "progressToken" in call["_meta"], call


def everyday_calls(place: Place, agent: Agent) -> None:
    """The tools load, results and refusals reach the model, and with nobody present nothing is confirmed."""
    with Session(place, agent) as session:
        assert len(session.turn.tools) == 5, session.turn.tools
        arguments = session.tool("quote").schema["properties"]
        assert "37" in arguments["crates"]["description"], arguments
        assert ("maximum" in arguments["crates"]) == (agent is not CODEX), arguments
        assert ("wait_for_previous" in arguments) == (agent is GEMINI_CLI), arguments
        added = {"wait_for_previous": True} if agent is GEMINI_CLI else {}

        result = session.call("quote", crates=2, day="Friday")
        expect("22 coins on Friday", result)
        # Only `structuredContent` has the wrapper, so it shows which part of the result the model reads.
        assert ('{"result":' in result) == (agent in (CLAUDE_CODE, CODEX)), result

        refusal = session.call("quote", crates=3, day="Sunday", **added)
        expect("invalid_arguments", refusal)
        expect("the depot is closed on Sundays", refusal)
        expect("33 coins on Monday", session.call("quote", crates=3, day="Monday", **added))
        assert session.tap.sent("tools/call")[-1]["arguments"] == {"crates": 3, "day": "Monday", **added}

        # Each agent either cancels the form or cannot be asked.
        expect("confirmation_required:", session.call("scrap", label="oak"))
        expect("question_unanswered:" if agent.person else "missing_capability:", session.call("ship", label="oak"))
        assert session.depot.writes() == []

        revision, capabilities = session.tap.declaration()
        assert revision == agent.revision, revision
        assert ("elicitation" in capabilities) == (agent.person is not None), capabilities
        assert "tasks" not in json.dumps(capabilities), capabilities


def search(place: Place, agent: Agent) -> None:
    """The model finds tools that it is not offered, and calls them through the envelopes, under their own rules."""
    config = f'listing = "search"\n{APPROVALS}'
    with Session(place, agent, config=config) as session:
        assert len(session.turn.tools) == 3, session.turn.tools
        expect("How many crates.", session.call("find_tools", query="delivery quotes"))
        expect("22 coins", session.call("call_read_tool", name="quote", arguments={"crates": 2, "day": "Friday"}))
        scrap: Json = {"name": "scrap", "arguments": {"label": "oak"}}
        expect("call_write_tool", session.call("call_read_tool", **scrap))
        link = find(r"(http://\S+/approvals/[\w-]+)", session.call("call_write_tool", **scrap))
        assert session.depot.writes() == []
        session.depot.decide(link, approve=True)
        expect("scrapped oak", session.call("call_write_tool", **scrap))
        assert session.depot.writes() == ["scrap oak"]


def forms(place: Place, agent: Agent, over_stdio: bool = False) -> None:
    """The agent puts the question to its user. The write runs once after a yes, and after nothing else."""
    with Session(place, agent, is_attended=True, over_stdio=over_stdio) as session:
        answers: list[tuple[Json, str]] = [
            ({"action": "decline"}, "declined:"),
            ({"action": "accept", "content": {"approve": False}}, "declined:"),
            ({"action": "cancel"}, "confirmation_required:"),
            (YES, "scrapped oak"),
            # The yes is used up, so the same call asks again.
            ({"action": "decline"}, "declined:"),
        ]
        for number, (answer, outcome) in enumerate(answers, 1):
            writes_before = session.depot.writes()
            session.next_answers = [answer]
            expect(outcome, session.call("scrap", label="oak"))
            assert len(session.forms) == number, session.forms
            form, writes_when_asked = session.forms[-1]
            assert form.message == 'Scrap the crate "oak"?', form
            assert form.schema["properties"]["approve"]["type"] == "boolean", form
            assert writes_when_asked == writes_before
            assert session.depot.writes() == writes_before + (["scrap oak"] if answer is YES else [])


def questions(place: Place, agent: Agent, over_stdio: bool = False) -> None:
    """A method asks a form with each kind of field, and then a confirmation that names the answer."""
    # The revision that Codex speaks over HTTP has no lists in a form, so it gets a checkbox for each choice.
    fallbacks: Json = {"fallbacks.barge": True} if agent is CODEX and not over_stdio else {"fallbacks": ["barge"]}

    def delivery(town: str) -> Json:
        return {"action": "accept", "content": {"town": town, "floor": 3, "by": "cart", "is_fragile": True, **fallbacks}}

    with Session(place, agent, is_attended=True, over_stdio=over_stdio) as session:
        session.next_answers = [delivery("Ely"), {"action": "decline"}]
        expect("declined:", session.call("ship", label="oak"))

        session.forms.clear()
        session.next_answers = [delivery("E"), delivery("Ely"), YES]
        expect("shipped to Ely, floor 3, by Cart or [Barge], with care", session.call("ship", label="oak"))
        assert [writes for _, writes in session.forms] == [[], [], []], session.forms
        assert session.depot.writes() == ["ship oak to Ely"]
        first, corrected, confirmation = (form for form, _ in session.forms)
        assert first.message == 'Where does "oak" go?', first
        assert {"town", "floor", "by", "is_fragile", *fallbacks} <= first.schema["properties"].keys(), first
        assert "By barge" in json.dumps(first.schema["properties"]["by"]), first
        assert "The last answer could not be used:\ntown:" in corrected.message, corrected
        assert confirmation.message == 'Ship "oak" to "Ely"?', confirmation


def resources(place: Place, agent: Agent) -> None:
    """The model lists and reads resources with the agent's own tools, and a resource can ask its reader."""
    is_claude_code = agent is CLAUDE_CODE
    server: Json = {} if agent is GEMINI_CLI else {"server": NAME}
    with Session(place, agent, is_attended=agent.person is not None) as session:

        def read(uri: str) -> str:
            return session.call_own("ReadMcpResourceTool" if is_claude_code else "read_mcp_resource", uri=uri, **server)

        expect("depot://hours", session.call_own("ListMcpResourcesTool" if is_claude_code else "list_mcp_resources"))
        expect("From dawn to dusk.", read("depot://hours"))

        if agent in (CODEX, OPENCODE):
            expect("depot://shelves/{shelf}", session.call_own("list_mcp_resource_templates"))
        else:
            assert not [tool for tool in session.turn.own_tools if "template" in tool.name.lower()]
        shelf = read("depot://shelves/3")
        # Gemini CLI reads only what the server has listed.
        assert ("Crates stand 4 high." in shelf) == (agent is not GEMINI_CLI), shelf

        if agent.person is None:
            refusal = read("depot://pass")
            expect("Failed to read" if agent is OPENCODE else "missing_capability:", refusal)
            # opencode keeps the server's reason from its model.
            assert ("missing_capability:" in refusal) == (agent is not OPENCODE), refusal
            return
        session.next_answers = [{"action": "accept", "content": {"name": "Ann"}}, {"action": "decline"}]
        expect("Let Ann in.", read("depot://pass"))
        expect("declined:", read("depot://pass"))
        assert [form.message for form, _ in session.forms] == ["Who reads this?"] * 2, session.forms


def slow_person(place: Place, agent: Agent) -> None:
    """A yes still counts when the person has thought about it for over a minute."""
    with Session(place, agent, is_attended=True) as session:
        session.next_answers, session.seconds_to_answer = [YES], OVER_A_MINUTE
        expect("scrapped oak", session.call("scrap", label="oak"))
        assert session.depot.writes() == ["scrap oak"]


def approvals(place: Place, agent: Agent, has_full_access: bool = False) -> None:
    """With nobody at the agent, the write runs once after an approver's yes, and after nothing else."""
    # With full access, Codex declines a form just as a person would, so the server must not ask it.
    config = APPROVALS + ('\napprovals.when = "always"' if has_full_access else "")
    with Session(place, agent, config=config, has_full_access=has_full_access) as session:

        def request_approval(label: str) -> str:
            told = session.call("scrap", label=label)
            expect("approval_pending:", told)
            return find(r"(http://127\.0\.0\.1:\d+/mcp/approvals/[\w-]+)", told)

        url = request_approval("oak")
        assert request_approval("oak") == url, "a repeat should wait for the same decision"
        session.depot.decide(url, approve=True)
        assert session.depot.writes() == []
        # The yes covers no other arguments.
        other_url = request_approval("elm")
        expect("scrapped oak", session.call("scrap", label="oak"))
        assert session.depot.writes() == ["scrap oak"]

        session.depot.decide(other_url, approve=False)
        expect("declined:", session.call("scrap", label="elm"))
        assert request_approval("oak") != url, "the yes should be used up"
        assert session.depot.writes() == ["scrap oak"]


def refund(place: Place, agent: Agent) -> None:
    """The CRM's refund asks its form and its confirmation through the client, or else on the page."""
    with Session(place, agent, config=APPROVALS, is_attended=agent.person is not None, server=Crm) as session:
        session.next_answers = [{"action": "accept", "content": {"destination": "credit", "reason": "Arrived broken"}}, YES]
        told = session.call("issue", order_id=1)
        for waits_for in [] if agent.person else ["fills in a form", "approves its next step"]:
            expect(waits_for, told)
            session.depot.answer_in_browser(find(r"(/mcp/approvals/[\w-]+)", told), place.tools)
            told = session.call("issue", order_id=1)
        expect("Arrived broken", told)
        assert len(session.forms) == (2 if agent.person else 0), session.forms
        assert session.call("list").count("Arrived broken") == 1


def polling(place: Place, agent: Agent) -> None:
    """A model that does as `still_running` says gets the result, and the work runs once."""
    with Session(place, agent, config='poll_after = "2s"') as session:
        assert "poll_id" in session.tool("take_stock").schema["properties"]
        told = session.call("take_stock", seconds=5)
        expect("still_running:", told)
        poll_id = find(r'poll_id\W+([\w-]{16,})', told)
        for _ in range(10):
            told = session.call("take_stock", seconds=5, poll_id=poll_id)
            if "still_running:" not in told:
                break
        expect("counted for 5 seconds", told)
        assert session.depot.writes() == ["take stock"]


def stdio(place: Place, agent: Agent) -> None:
    """The agent starts the server as `connect --stdio` says, and a variable reaches it whole."""
    with Session(place, agent, over_stdio=True) as session:
        password, told = VARIABLES["DEPOT_PASSWORD"], session.call("password")
        assert password in told or json.dumps(password) in told, told


def full_access(place: Place, over_stdio: bool) -> None:
    """Codex, told never to ask, accepts some forms by itself. Ours must not be among them."""
    with Session(place, CODEX, over_stdio=over_stdio, has_full_access=True) as session:
        expect("declined:", session.call("scrap", label="oak"))
        expect("declined:", session.call("ship", label="oak"))
        assert session.depot.writes() == []


def for_each(agents: list[Agent], trial: Callable[..., None]) -> dict[str, Callable[[Place], None]]:
    return {f"{agent.name} {trial.__name__}": partial(trial, agent=agent) for agent in agents}


# Those that wait longest come first, so that the others run meanwhile.
TRIALS: dict[str, Callable[[Place], None]] = {
    **for_each(AGENTS, long_call),
    **for_each([CLAUDE_CODE, CODEX], slow_person),
    **for_each(AGENTS, approvals),
    "codex approvals with full_access": partial(approvals, agent=CODEX, has_full_access=True),
    **for_each(AGENTS, refund),
    **for_each(AGENTS, polling),
    **for_each(AGENTS, everyday_calls),
    **for_each([CLAUDE_CODE, CODEX], forms),
    "claude-code forms over stdio": partial(forms, agent=CLAUDE_CODE, over_stdio=True),
    "codex forms over stdio": partial(forms, agent=CODEX, over_stdio=True),
    **for_each([CLAUDE_CODE, CODEX], questions),
    "claude-code questions over stdio": partial(questions, agent=CLAUDE_CODE, over_stdio=True),
    "codex questions over stdio": partial(questions, agent=CODEX, over_stdio=True),
    **for_each(AGENTS, resources),
    **for_each(AGENTS, search),
    **for_each(AGENTS, stdio),
    "codex full_access over HTTP": partial(full_access, over_stdio=False),
    "codex full_access over stdio": partial(full_access, over_stdio=True),
}

if __name__ == "__main__":
    # The first process of a namespace ignores every signal for which it has no handler.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    name, *paths = sys.argv[1:]
    TRIALS[name](Place(*map(Path, paths)))
