import random
import stat
from pathlib import Path

import pytest

from annotated_agents import AgentError, BindingError, BindingWarning
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    AgentSpec,
    AgentState,
    Consensus,
    Coordination,
    DIDSpec,
    Directory,
    EventHandler,
    GroupMember,
    Identity,
    Lifecycle,
    Negotiation,
    Role,
    Security,
)
from annotated_agents.testing import ScriptedLLM


def member(directory, name, coordination, **options):
    kind = AgentSpec(groups=[GroupMember("group")])(coordination(type(name, (Agent,), {})))
    return kind(directory=directory, **options)


# From the test vectors of the W3C Credentials Community Group's did:key method.
@pytest.mark.parametrize(
    ("seed", "did"),
    [
        (0, "did:key:z6MkiTBz1ymuepAQ4HEHYSF1H8quG5GLVVQR3djdX3mDooWp"),
        (1, "did:key:z6MkjchhfUsD6mmvni8mCdXHw216Xrm9bQe2mBH1P5RDjVJG"),
        (2, "did:key:z6MknGc3ocHs3zdPiJbnaaqDi58NGb4pk1Sp9WxWufuXSdxf"),
        (3, "did:key:z6MkvqoYXQfDDJRv8L4wKzxYeuKyVZBfi9Qo6Ro8MiLH3kDQ"),
        (4, "did:key:z6MkwW6aqMnjgrhJXFUko3NnZPGzVpkNzhYK7yEhnsibmLwL"),
    ],
)
def test_did_key_vectors(monkeypatch, seed, did):
    monkeypatch.setenv("SEED", f"{seed:064x}")
    agent = AgentSpec(did=DIDSpec(seed_env="SEED"))(type("Notary", (Agent,), {}))()

    assert agent.identity.did == agent.principal.id == did
    assert Identity.verify(did, b"deed", agent.identity.sign(b"deed"))
    assert agent.identity.document()["authentication"] == [f"{did}#{did[8:]}"]


def test_only_an_ed25519_did_key_verifies():
    identity = Identity()
    signature = identity.sign(b"deed")

    for did in (
        Identity().did,
        identity.did[9:],
        identity.did[:-1],
        "did:web:example.test",
        "did:key:z0é",
        "",
    ):
        assert not Identity.verify(did, b"deed", signature)


def test_one_private_key_file_however_many_make_it_and_a_bad_one_is_kept(at_once):
    notary = AgentSpec(did=DIDSpec(key_file="keys/key.pem"))(type("Notary", (Agent,), {}))

    assert len(set(at_once(lambda: notary().identity.did, 8))) == 1
    assert stat.S_IMODE(Path("keys/key.pem").stat().st_mode) == 0o600
    Path("keys/key.pem").write_text("not a key")
    with pytest.raises(BindingError, match=r"@DIDSpec\.key_file keys/key\.pem cannot be used"):
        notary()
    assert Path("keys/key.pem").read_text() == "not a key"


def test_an_agent_starts_once_and_no_call_overtakes_its_hooks(at_once):
    class Store(Role):
        starts = 0

        @Lifecycle
        def connect(self):
            self.starts += 1 + agent.execute_action("count")

        @ActionSpec
        def count(self):
            return self.starts

    agent = Agent(roles=[Store()])

    assert at_once(lambda: agent.execute_action("count")) == [1] * 32
    agent.stop()
    with pytest.raises(AgentError, match="has stopped"):
        agent.execute_action("count")


@pytest.mark.parametrize(
    ("broken", "seen"),
    [
        ("starting", ["created", "starting", "failed"]),
        ("stopping", ["created", "starting", "running", "stopping", "stopping", "stopped"]),
    ],
)
def test_a_hook_that_raises(broken, seen):
    states = []

    def hook(state):
        def method(self):
            states.append(state)
            assert state != broken

        return Lifecycle(state)(method)

    hooks = {state: hook(state) for state in AgentState} | {"another": hook("stopping")}
    with pytest.raises(AssertionError), Agent(roles=[type("Store", (Role,), hooks)()]):
        pass

    assert states == seen


def test_handlers_cannot_break_the_agent_or_loop_for_ever(caplog):
    class Noisy(Role):
        @EventHandler("run_*")
        def crash(self, event):
            raise ValueError

        @EventHandler("echo")
        def echo(self, event):
            agent.emit("echo")

    agent = Agent(llm=ScriptedLLM("Hello"), roles=[Noisy()])
    agent.emit("echo")

    assert agent.chat("Hi") == "Hello"
    assert [record.levelname for record in caplog.records] == ["ERROR"] * 3


def test_a_misspelt_event_warns():
    handler = EventHandler("action_ends")(lambda self, event: None)

    with pytest.warns(BindingWarning, match="did you mean `action_end`"):
        Agent(roles=[type("Desk", (Role,), {"hear": handler})()])


@pytest.mark.parametrize("seed", range(40))
def test_a_deal_is_struck_exactly_when_the_limits_overlap_and_lies_between_them(seed):
    chance, directory = random.Random(seed), Directory()
    most, least, rounds = (
        chance.randrange(50, 100),
        chance.randrange(50, 100),
        chance.randrange(2, 12),
    )

    def position(opening, limit):
        stubbornness = chance.choice([0.3, 1, 4])
        return Coordination(
            negotiation=Negotiation(
                initial_offer=opening,
                reservation_value=limit,
                max_rounds=rounds,
                stubbornness=stubbornness,
            )
        )

    sides = [
        member(directory, "Buyer", position(10, most)),
        member(directory, "Seller", position(200, least)),
    ]
    deal = chance.choice(sides).negotiate("group")

    assert least <= deal.price <= most if least <= most else deal is None


def test_the_best_of_several_partners_is_chosen():
    directory = Directory()
    agents = [
        member(
            directory,
            name,
            Coordination(negotiation=Negotiation(initial_offer=opening, reservation_value=limit)),
        )
        for name, opening, limit in (
            ("Buyer", 10, 90),
            ("Rival", 5, 99),
            ("Dear", 150, 80),
            ("Cheap", 100, 20),
        )
    ]

    assert agents[0].negotiate("group").partner == "Cheap"
    with pytest.raises(BindingError, match="already has an agent called Buyer"):
        member(directory, "Buyer", Coordination())


def test_a_tie_fails_and_a_refused_or_absent_ballot_abstains():
    class Closed(Role):
        @ActionSpec
        @Security(allowed_callers=["someone else"])
        def vote(self, proposal: str):
            return True

    directory, by_model = Directory(), Coordination(consensus=Consensus())
    chair = member(directory, "Chair", by_model, llm=ScriptedLLM("true"))
    member(directory, "Critic", by_model, llm=ScriptedLLM("false"))
    member(directory, "Guarded", Coordination(consensus=Consensus(ballot="vote")), roles=[Closed()])
    member(directory, "Silent", Coordination())

    assert chair.propose("group", "Tea?") == (
        False,
        {"Chair": True, "Critic": False, "Guarded": None, "Silent": None},
    )
