"""ACL rules give the same users, verdicts and errors as they do in Redis."""

import random

import pytest

from integration.harness import programs

RULES = """
    on off nopass resetpass reset >one >two skip-sanitize-payload clearselectors
    ~a* ~b %R~b %W~b* %rw~c %R~* allkeys resetkeys &a* &b allchannels resetchannels
    +@all -@all allcommands nocommands +@read -@read +@WRITE -@write +@string -@dangerous +@pubsub
    +get -get +SET -set +select|1 -select +config -config +config|get -config|get +sort +publish
    +xadd -debug +xinfo|stream (+get~a*) (+@write,%W~*) (~b,&b,+@all) ()
    +nope -@nope +config|nope +config|get|x -select|0 +select| %~a %X~a bogus (on) (+get,(~a))
""".split()  # noqa: SIM905

REQUESTS = [
    *(f"{words} {key}" for words in ("GET", "DEL", "TYPE", "INCR") for key in "abc"),
    *("SET b 1", "SET b 1 GET", "MSET a 1 b 2", "COPY a b", "RENAME b a", "SORT b STORE a"),
    *("SELECT 1", "SELECT 2", "CONFIG GET hz", "CONFIG SET hz 10", "AUTH x", "FLUSHALL"),
    *("PUBLISH ab x", "SPUBLISH b x", "SUBSCRIBE a b", "PSUBSCRIBE a*", "PSUBSCRIBE ab*"),
]


@pytest.fixture
def clients(lab, peer):
    return lab.server().client, lab.server(binary=peer(programs.REFERENCE)).client


def same(clients, *words, context=None):
    for client in clients:
        client.send(*words)
    ours, theirs = (client.read_frame() for client in clients)
    assert ours == theirs, (words, context)
    return ours


@pytest.mark.parametrize("protocol", [2, 3])
def test_random_rules(clients, protocol):
    for client in clients:
        client("HELLO", protocol)
    chance = random.Random(protocol)
    for _ in range(400):
        name = chance.choice(["ann", "bob"])
        rules = ",".join(chance.choices(RULES, k=chance.randint(1, 3))).split(",")
        same(clients, "ACL", "SETUSER", name, *rules)
        same(clients, "ACL", "GETUSER", name)
        users = same(clients, "ACL", "LIST")
        for request in chance.sample(REQUESTS, 8):
            same(clients, "ACL", "DRYRUN", name, *request.split(), context=users)


def shared_rows(clients):
    ours, theirs = (
        {row[0].decode(): row for top in client("COMMAND") for row in (top, *top[9])}
        for client in clients
    )
    return {name: row for name, row in ours.items() if name in theirs}


def test_every_command_is_in_the_same_categories(clients):
    shared = {name.encode() for name in shared_rows(clients)}
    differing = {}
    for category in same(clients, "ACL", "CAT").plain():
        ours, theirs = (set(client("ACL", "CAT", category)) & shared for client in clients)
        if ours != theirs:
            differing[category] = ours ^ theirs
    assert differing == {}


def test_every_command_needs_the_same_rights_to_its_keys(clients):
    # Each number is a key in its own right, or the count of those that follow.
    shapes = [["1"] * 9, ["2", "1", *["3"] * 7], ["2", "3", *["4"] * 7], ["3", "2", *["4"] * 7]]
    patterns = ["", "%R~*", "%W~*", "%R~* %W~2", "%W~* %R~2", "~2 %R~3", "~2 %W~3"]
    for number, rules in enumerate(patterns):
        same(clients, "ACL", "SETUSER", number, "+@all", "&*", *rules.split())
    checked = 0
    for name, (_, arity, *_, key_specs, _) in shared_rows(clients).items():
        words = name.split("|")
        for shape in shapes if key_specs else []:
            count = arity if arity > 0 else 3 - arity
            request = [*words, *shape[: count - len(words)]]
            if name == "bitfield":
                request[2:] = ["SET", "u8", 0, 1] if shape[0] == "1" else ["GET", "u8", 0]
            for number in range(len(patterns)):
                same(clients, "ACL", "DRYRUN", number, *request, context=patterns[number])
                checked += 1
    assert checked > 3000


def test_refusals_and_errors(clients):
    for line in (
        *("AUTH x", "AUTH a b c", "AUTH default x", "ACL GETUSER nobody", "ACL DELUSER default"),
        *("ACL CAT nope", "ACL CAT a b", "ACL GENPASS 0", "ACL GENPASS x", "ACL LOG x"),
        *("ACL SETUSER ann (+get ~a", "ACL DRYRUN nobody GET a", "ACL DRYRUN default nope"),
        *("ACL DRYRUN default GET", "ACL SETUSER ann on >x ~a &a +@all -set", "ACL USERS"),
        *("AUTH ann y", "AUTH ann x", "ACL WHOAMI", "SET a 1", "GET b", "PUBLISH b x"),
        *("SORT a BY b*", "SORT a BY b", "SORT a GET b*", "SORT_RO a LIMIT 0 1 GET #"),
        *("SORT a STORE b", "ACL SETUSER ann %R~*", "SORT a BY b* GET c*"),
        *("MULTI", "SET a 1", "EXEC", "CONFIG SET requirepass x", "ACL LIST", "RESET"),
        *("GET a", "GET", "NOPE", "EXEC", "HELLO", "HELLO 3 AUTH ann y", "AUTH x"),
        *("ACL DELUSER ann nobody", "ACL LOG RESET", "ACL LOG"),
    ):
        same(clients, *line.split())


def test_passwords_are_random_and_of_the_length_asked_for(clients):
    for bits in ([], [1], [5], [4096]):
        ours, theirs = (client("ACL", "GENPASS", *bits) for client in clients)
        assert len(ours) == len(theirs)
    assert len({int(clients[0]("ACL", "GENPASS"), 16) for _ in range(50)}) == 50
