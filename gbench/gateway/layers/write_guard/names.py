"""What a tool's name says that it does."""

import re
from functools import lru_cache
from typing import Literal

Effect = Literal["changes", "may change", "reads"]

_CHANGES = """add alter append approve assign cancel clear create deactivate delete del destroy
disable drop edit enable erase insert invite kill mark modify move mutate overwrite publish purge
put reassign reject remove rename replace reschedule reset restart restore revert revoke rm rotate
save send set submit terminate truncate unassign uninstall unlink unlock unpublish unsubscribe
update upload upsert wipe write
decr flushall flushdb hdel hmset hset incr lpop lpush lrem mset rpop rpush sadd setex setnx srem
xadd xdel zadd zrem"""
# These are nouns too, or have a harmless sense.
_MAY_CHANGE = """accept acknowledge activate apply archive attach ban block buy change charge
checkout cleanup close comment commit copy customize decline deploy detach duplicate enroll escalate
flush fork forward grant import init install lock manage merge migrate mute patch pay pin place
populate post protect provision prune purchase push refund register reopen reply restrict retire
retry rollback schedule sell share stop subscribe suspend transfer transition trash trigger
unprotect void cordon drain expire reboot scale shutdown uncordon upgrade"""
_READS = """analyze browse calculate check compare count describe estimate explain fetch get inspect
preview read retrieve show summarize validate"""
_READS_OR_NOUN = "find list lookup query search view"
_FACTS = "details diff diffs history info log logs stats status summary"
CHANGES, MAY_CHANGE, FACTS = (frozenset(w.split()) for w in (_CHANGES, _MAY_CHANGE, _FACTS))
READS_OR_NOUN = frozenset(_READS_OR_NOUN.split())
READS = READS_OR_NOUN | frozenset(_READS.split())
_VERBS = CHANGES | MAY_CHANGE | READS
_RUN_TOGETHER = re.compile(rf"\b({'|'.join(CHANGES)})(?=(all|db|many|one|rows?|table|file)\b)")
# Here the verb is a noun, or changes only which tools the session has.
_HARMLESS = re.compile(
    r"\b(change logs?|(close|drop off|refund|retry) rates?|(refund|purchase) reports?"
    r"|(enable|activate) (tools|toolsets?)|activate project)$"
)


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """
    >>> words("shop-getSQLPlan_v2")
    ('shop', 'get', 'sql', 'plan', 'v')
    """
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))


def own_words(name: str) -> tuple[str, ...]:
    """Without a server's name: `search__query` is no search, and `sql__tidy` takes no SQL."""
    return words(name.rpartition("__")[2])


@lru_cache(maxsize=4096)
def effect(name: str) -> Effect | None:
    """By its first verb. A gateway's prefix, and each side of an "and", is read by itself.

    >>> [effect(name) for name in ("get_merge_request", "search__dropIndex", "git_push", "stock")]
    ['reads', 'changes', 'may change', None]
    """
    *prefixes, own = re.split(r"__|[./:]|-(?=[^-]*_)", name)
    clauses = re.split(" (?:and|or|then) ", " ".join(words(own)))
    found = {_effect(clause) for clause in clauses}
    if found == {None}:
        found = {_effect(" ".join(words(" ".join([*prefixes, own]))))}
    gravest_first: list[Effect] = ["changes", "may change", "reads"]
    return next((kind for kind in gravest_first if kind in found), None)


def _effect(text: str) -> Effect | None:
    clause = _RUN_TOGETHER.sub(r"\1 ", _HARMLESS.sub("", text)).split()
    verbs = [word for word in clause if word in _VERBS]
    if not verbs:
        return None
    if verbs[0] in READS:  # `search_index_delete` has its verb last
        return "changes" if verbs[0] in READS_OR_NOUN and clause[-1] in CHANGES else "reads"
    if CHANGES.intersection(verbs[:2]):  # `email_send_stats` may be a noun
        return "may change" if clause[-1] == "stats" and clause[0] not in _VERBS else "changes"
    about = clause[-1] in FACTS and verbs[0] != "change"  # as in `refund_status`
    return "reads" if about or READS.intersection(verbs) else "may change"
