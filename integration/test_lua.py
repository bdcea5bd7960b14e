"""What Lua code sees and returns, beside Redis."""

import random

import pytest

from integration.harness import programs
from integration.harness.replication import catch_up

HEX = "local function hex(s) return (s:gsub('.', function(c) return ('%02x'):format(c:byte()) end)) end "  # noqa: E501

VALUES = r"""
return {1, 2.9, -2.9, 'a', true, false, {1, {2}}, nil, 'lost'}
return {1e30, -1e30, 2^53, 0/0, function() end}
return {{ok='fine'}, {err='MY fault'}, {double=1.5}, {big_number='123\r\n4'}, {err=1}}
return {{map={a=1}}, {set={a=true}}, {verbatim_string={format='md', string='text'}}}
return {ok='two\r\nlines'}
redis.setresp(3) return {true, false, redis.call('get', 'none') == nil}
redis.call('hset', 'h', 'f', 'v') redis.setresp(3) return redis.call('hgetall', 'h').map.f
redis.call('zadd', 'z', 1.5, 'm') redis.setresp(3) return redis.call('zscore', 'z', 'm')
redis.call('sadd', 's', 'm') redis.setresp(3) return redis.call('smembers', 's').set.m
redis.call('del', 'l') redis.call('rpush', 'l', 0.1, 1e15, 2^53, 1/3, -0, 1e100, 1e-7) return redis.call('lrange', 'l', 0, -1)
return {redis.call('blpop', 'none', 0), redis.call('wait', 0, 0), redis.call('ping').ok}
return {redis.error_reply('word'), redis.error_reply('MY words'), redis.error_reply('-X y\r\n')}
return {redis.error_reply(), redis.status_reply(1), redis.status_reply('so'), redis.error_reply('')}
return {redis.sha1hex(''), redis.sha1hex(12), redis.replicate_commands(), redis.REPL_ALL}
return {redis.acl_check_cmd('get', 'k'), redis.LOG_WARNING, redis.breakpoint()}
return {pcall(redis.call, 'incr', 'h')}
return {pcall(error, {code=1})}
return {xpcall(function() error('x') end, function(e) return 'handled ' .. e end)}
return {loadstring('return 1 + 1')(), type(loadstring('(')), type(loadstring(string.dump(function() end)))}
local n, parts = 0, {'return ', '4', '2'} return load(function() n = n + 1 return parts[n] end)()
local f = coroutine.wrap(function() coroutine.yield(redis.call('echo', 'in')) end) return f()
local n = 0 for _ in pairs(table) do n = n + 1 end return {n, rawget(_G, 'no') == nil, type(rawget(_G, 'redis'))}
return {('ab'):rep(3), ('ab'):rep(-1), ('a.b'):find('.', 1, true), ('k=v'):match('(%w)=(%w)')}
math.randomseed(7) local a = math.random(1e9) math.randomseed(7) return {a == math.random(1e9), math.random(4, 4)}
return {bit.tohex(255), bit.tohex(255, -4), bit.tohex(1, -2147483648), bit.bxor(5, 3), bit.lshift(1, 31)}
return {cjson.encode({1, 'a/b', {x=1.5}, {}, cjson.null}), cjson.decode('{"a":[1,"\\u00e9"]}').a}
return cjson.encode({[1]=1, [4]=4})
return hex(cmsgpack.pack(0, 127, 128, 255, 256, 65535, 65536, 2^32, -1, -32, -33, -128, -129, -32769, -2^31-1))
return hex(cmsgpack.pack(0.5, 0.1, 1/0, 2^63, true, false, nil, type))
return hex(cmsgpack.pack('', ('a'):rep(31), ('a'):rep(32), ('a'):rep(256), {}, {1, {2}}, {a=1}, {[2]=1}))
local t = {} for i = 1, 70000 do t[i] = i * -7 end return redis.sha1hex(cmsgpack.pack(t, ('a'):rep(70000)))
local a = {} a[1] = a return hex(cmsgpack.pack(a))
return {cmsgpack.unpack(cmsgpack.pack(1, -200, 2^40, 'x', {1, {a='b'}}, true))}
local s = cmsgpack.pack(1, 'ab', 3) return {{cmsgpack.unpack_one(s)}, {cmsgpack.unpack_one(s, 4)}, {cmsgpack.unpack_limit(s, 2)}}
return hex(struct.pack('>bBhHiIlLT', -1, 255, -2, 2, -3, 3, -4, 4, 5))
return hex(struct.pack('<i3 >I3 x f d s c2 c0', -2, 70000, 1.5, 0.1, 'ab', 'xyz', 'all'))
return {hex(struct.pack('!4 b i8 b h', 1, 2, 3, 4)), struct.size('!b d h'), struct.size('b i')}
return {struct.unpack('>h I3 x s Bc0 c2', '\255\254\1\2\3\0ab\0\2xyzw')}
return {struct.unpack('<d', struct.pack('<bd', 1, 12), 2)}
"""  # noqa: E501

ERRORS = r"""
return (
return nothing
x = 1
redis = nil
redis.call = nil
string.rep = nil
cjson.encode = nil
rawset(_G, 'x', 1)
setmetatable(_G, {})
getmetatable(_G).__index = {}
getmetatable('').__index = {}
return io
return require('os')
return loadfile('x')
return dofile('x')
return debug
return os.execute('true')
error('plain')
error({err='MY own'})
error({})
error()
error(12)
local t = nil return t.x
return redis.call()
return redis.call('get', {})
return redis.call('nosuch')
return redis.call('get')
return redis.call('config', 'nosuch')
return redis.call('multi')
return redis.call('eval', 'return 1', 0)
return redis.call('incr', 'h')
return redis.pcall('incr', 'h')
redis.setresp(4)
redis.sha1hex()
redis.log(1)
redis.log(9, 'x')
redis.set_repl(8)
redis.acl_check_cmd('nosuch')
return unpack({}, 0, 2147483647)
return math.random(2, 1)
return cjson.decode('{')
return cjson.encode(function() end)
return cjson.encode({[1000]=1})
local a = {} a[1] = a return cjson.encode(a)
return cmsgpack.unpack('\145')
return cmsgpack.unpack('\193')
return cmsgpack.unpack_one('a', 5)
return struct.pack('q', 1)
return struct.pack('i')
return struct.pack('>I2147483648', 1)
return struct.unpack('i', 'a')
return struct.unpack('s', 'a')
return struct.unpack('c0', 'a')
return struct.size('s')
"""


@pytest.mark.parametrize("protocol", [2, 3])
def test_scripts_give_what_they_do_in_redis(lab, peer, protocol):
    clients = lab.server().client, lab.server(binary=peer(programs.REFERENCE)).client
    for client in clients:
        client("HELLO", protocol)
    differences = []
    for scripts, fail in ((VALUES, False), (ERRORS, True)):
        for script in scripts.strip().splitlines():
            for client in clients:
                client.send("EVAL", HEX + script, 0)
            ours, theirs = (client.read_frame() for client in clients)
            if ours != theirs or (ours.kind == "-") != fail:
                differences.append(f"{script}\n  mayfly: {ours!r:.400}\n  Redis:  {theirs!r:.400}")
    assert not differences, "\n".join(differences)


PATTERN_PIECES = (
    "a b 1 . . * * + - ? ^ $ ( ) () (.) (a*) (%w+) % %a %A %d %s %S %p %u %l %c %x %z %. %% %0 %1 "
    "%2 [ ] [ab] [^a] [a-c] []] [^]] [%a-] [%]1] [a-] [+-%] %b %bab %b() %baa %f %f[%w] %f[%W] "
    "%f[%z] \0 \xe9 [\x80-\xff]"
)
EVERY_USE_OF_A_PATTERN = """
    local subject, pattern, n, with = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4]
    local function all()
        local found = {}
        for a, b in subject:gmatch(pattern) do found[#found + 1] = {a, b} end
        return found
    end
    return {
        {pcall(string.find, subject, pattern)}, {pcall(string.find, subject, pattern, n)},
        {pcall(string.find, subject, pattern, n, true)}, {pcall(string.match, subject, pattern)},
        {pcall(string.match, subject, pattern, n)}, {pcall(all)},
        {pcall(string.gsub, subject, pattern, with)}, {pcall(string.gsub, subject, pattern, 7, n)},
        {pcall(string.gsub, subject, pattern, {a = 'A', b = false, ['1'] = {}, [2] = 2})},
        {pcall(string.gsub, subject, pattern, function(a, b) return b end)},
    }"""


def test_patterns_match_as_in_luas_own_library(lab):
    clients = lab.server().client, lab.server(binary=programs.redis()).client
    dice = random.Random(1)
    for _ in range(3000):
        subject = "".join(dice.choices("aaabb1 A().]-%\0\xe9", k=dice.randrange(9)))
        pattern = "".join(dice.choices(PATTERN_PIECES.split(" "), k=dice.randrange(6)))
        replacement = dice.choice(["", "x", "<%0>", "%1", "%2%1", "%%", "%x", "%"])
        args = (
            subject.encode("latin-1"),
            pattern.encode("latin-1"),
            dice.randint(-9, 9),
            replacement,
        )
        for client in clients:
            client.send("EVAL", EVERY_USE_OF_A_PATTERN, 0, *args)
        ours, theirs = (client.read() for client in clients)
        assert ours == theirs, args


LIBRARY = "#!lua name=counters\nredis.register_function('bump', function(keys) return redis.call('incr', keys[1]) end)"  # noqa: E501


def test_functions_pass_between_mayfly_and_redis(lab):
    """By a full sync, the stream and FUNCTION DUMP, in each direction."""
    other = LIBRARY.replace("counters", "more").replace("bump", "again")
    for first, second in ((programs.redis(), programs.SERVER), (programs.SERVER, programs.redis())):
        primary = lab.server(binary=first)
        primary.client("FUNCTION", "LOAD", LIBRARY)
        replica = lab.replica(primary, binary=second)
        primary.client("FUNCTION", "LOAD", other)
        primary.client("FCALL", "bump", 1, "n")
        catch_up(primary, replica)
        replica.client("REPLICAOF", "NO", "ONE")
        assert [replica.client("FCALL", name, 1, "n") for name in ("bump", "again")] == [2, 3]

        replica.client("FUNCTION", "FLUSH")
        replica.client("FUNCTION", "RESTORE", primary.client("FUNCTION", "DUMP"))
        assert replica.client("FCALL", "again", 1, "n") == 4


def test_time_stands_still_in_a_script(lab):
    script = """
        redis.call('set', 'k', 'v', 'px', 1)
        local before, start = redis.call('time'), os.clock()
        while os.clock() < start + 0.02 do end
        local after = redis.call('time')
        return {redis.call('get', 'k'), redis.call('pttl', 'k'), after[2] - before[2]}"""
    client = lab.server().client
    assert client("EVAL", script, 0) == [b"v", 1, 0]
    assert client("GET", "k") is None
