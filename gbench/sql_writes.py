"""Which SQL writes, and to what. It goes by tokens, since a server may run what no parser takes."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_VERBS = """INSERT|UPDATE|DELETE|MERGE|UPSERT|REPLACE|TRUNCATE|DROP|UNDROP|ALTER|CREATE|RENAME
|GRANT|REVOKE|DENY|CALL|EXEC|EXECUTE|DO|COPY|LOAD|UNLOAD|IMPORT|EXPORT|INSTALL|ATTACH|DETACH|BACKUP
|RESTORE|VACUUM|REINDEX|ANALYZE|OPTIMIZE|CLUSTER|REFRESH|CHECKPOINT|COMMENT|LOCK|KILL|SHUTDOWN
|FLUSH|PURGE|REMOVE|PUT|REASSIGN"""
_FUNCTIONS = r"""SETVAL|NEXTVAL|DBLINK_EXEC|LO_(?:UNLINK|IMPORT|EXPORT)|WRITEFILE|LOAD_EXTENSION
|PG_(?:TERMINATE|CANCEL)_BACKEND"""
_OBJECTS = """TABLE|VIEW|INDEX|SCHEMA|DATABASE|TRIGGER|FUNCTION|PROCEDURE|SEQUENCE|EXTENSION"""
CHANGES = {"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "TRUNCATE", "CREATE", "ALTER", "DROP"}
_ANY_VERB = re.compile(rf"(?ix) (?<![a-z_]) (?:{_VERBS}|{_FUNCTIONS}|INTO|PRAGMA|SET) \b")


def _lexer(comment: str, string: str) -> re.Pattern[str]:
    part = r"""(?: [^\W\d][\w$]* | "(?:[^"]|"")*" | `[^`]*` | \[[^\]';]*\] )"""
    return re.compile(
        rf"""(?P<skip> \s+ | ```(?:sql)? | {comment}) | (?P<string> {string})
        | (?P<number> \d+(?:\.\d+)?) | (?:{part} \s* \.+ \s*)* (?P<name> {part})
        | (?P<unclosed> ['"].*) | .""",
        re.VERBOSE | re.DOTALL | re.IGNORECASE,
    )


_PLAIN, _ESCAPED = r"'(?:[^']|'')*'", r"'(?:[^'\\]|\\.|'')*'"
# Systems differ on where a string or a comment ends: the standard's way, MySQL's and PostgreSQL's.
_LEXERS = [
    _lexer(r"--[^\n]* | /\*.*?(?:\*/|\Z)", rf"N?{_PLAIN}"),
    _lexer(r"(?:--\s|\#|//)[^\n]* | /\*!\d* | /\*.*?(?:\*/|\Z) | \*/", _ESCAPED),
    _lexer(
        r"--[^\n]* | /\*(?>/\*.*?\*/|(?!\*/).)*+(?:\*/|\Z)",
        rf"E{_ESCAPED} | {_PLAIN} | (?P<tag>\$\w*\$).*?(?P=tag)",
    ),
]


def _shape(pattern: str) -> re.Pattern[str]:
    """A pattern over a statement's tokens, in which each token ends with a `~`."""
    pattern = pattern.replace("<table>", r'(?:ONLY~|TABLE~)?"?(?P<table>(?<=")[^~]+|\w+)~')
    return re.compile(rf"(?<![^~])(?:{pattern})".replace("<any>", "(?:[^~]*~)"), re.VERBOSE)


_MATCH = r"(?:OPTIONAL~)?MATCH~(?:\w+~=~)?\(~"  # Cypher's
# The first word shows SQL from prose. SHOW and a plain EXPLAIN run nothing.
_STATEMENT = _shape(
    rf"""(?:\(~)* (?:{_VERBS}|SELECT|WITH|FROM|VALUES|PRAGMA|SET|USE|BEGIN|DECLARE|IF|WHILE
    |PREPARE|UNWIND)~ | {_MATCH}
    | (?:EXPLAIN|DESC|DESCRIBE)~ <any>*? ANALY[SZ]E~"""
)
_TOP = r"(?:TOP~\(~\d+~\)~)?"
# The procedures by which T-SQL and Neo4j describe a database.
_NOT_HELP = """(?!"?SP_(?:HELP|COLUMNS|TABLES)
|"(?:LABELS|RELATIONSHIPTYPES|PROPERTYKEYS|SCHEMA|VISUALIZATION|(?:NODE|REL)TYPEPROPERTIES)~)"""
_OPTIONS = r"(?:OR~\w+~|IGNORE~|LOW_PRIORITY~|ALL~)*"
_TEMPORARY = _shape(r"CREATE~ (?:OR~REPLACE~|LOCAL~)* TEMP(?:ORARY)?~ (?:TABLE|VIEW)~")
# Each is a write wherever it stands: in a WITH, or in a batch that has no semicolons.
_SHAPES = [
    _shape(pattern)
    for pattern in (
        rf"(?:INSERT|REPLACE|UPSERT|MERGE|COPY)~ {_TOP}{_OPTIONS} (?:INTO~|OVERWRITE~)+ <table>",
        r"^(?:INSERT|REPLACE|MERGE)~ (?!INTO~) <table> (?:VALUES|SELECT|USING|SET|\(~.*VALUES)~",
        rf"(?<!FOR~)UPDATE~ {_TOP}{_OPTIONS} (?!SET~) <table> <any>{{0,30}}? SET~ <any>+? =~",
        rf"(?<!SELECT~)(?<!,~)(?<!AS~) DELETE~ {_TOP} (?:FROM~|(?=<any>(?:FROM|WHERE)~)) <table>",
        r"TRUNCATE~ (?=TABLE~|<any>(?:$|,~|CASCADE~|RESTART~)) <table>",
        rf"""(?:CREATE|ALTER|DROP|RENAME)~ (?:OR~\w+~)? (?:UNIQUE~|MATERIALIZED~|VIRTUAL~)?
        (?:{_OBJECTS})~ (?:IF~(?:NOT~)?EXISTS~)? <table> .*""",
        r"SELECT~ (?:(?!INTO~)<any>)++ INTO~ (?!TEMP) <table> (?:FROM|')~",
        r"^COPY~ <table> (?:\(~.*\)~)? FROM~ (?:'|STDIN|PROGRAM)~",
        r"^COPY~ .* TO~ (?:'|PROGRAM)~ | ^LOAD~DATA~.*INFILE~ | ^VACUUM~(?:FULL|INTO)~",
        rf"""^(?!SELECT~) <any>*? (?: (?:CREATE|MERGE)~(?:\w+~=~)?\(~<any>?[:){{]~
        | {_MATCH} <any>*? (?<!:~)(?<!AS~) (?:(?:DELETE|SET|REMOVE)~(?!:)|CALL~{_NOT_HELP}"))""",
        rf"^CALL~{_NOT_HELP}<any>\(~ | ^DO~(?:LANGUAGE~\w+~)?'~ | ^ATTACH~(?:DATABASE~)?'~",
        rf"EXEC(?:UTE)?~ {_NOT_HELP} (?:IMMEDIATE~|\(~|\"?[SX]P_|<any>[@']~)",
        r"^(?:GRANT|REVOKE)~ .* ON~ .* (?:TO|FROM)~ | ^SET~(?:GLOBAL|PERSIST|PASSWORD)~<any>?=~",
        r"""^PRAGMA~ "?+ (?!\w*(?:INFO|_LIST|_CHECK)~|SHOW~)
        (?:<any>[=(]~|OPTIMIZE~|WAL_CHECKPOINT~|INCREMENTAL_VACUUM~)""",
        rf'"?(?:{_FUNCTIONS})~\(~',
    )
]
# In what is known to be SQL, the verb is enough.
_BY_VERB = _shape(rf"^(?!COPY~.*~TO~STDOUT~)(?:{_VERBS})~ {_NOT_HELP} | INTO~ (?!TEMP) <table>")
_LISTED = r"\(~ (?!SELECT~|WITH~) (?P<listed>[^)]*)"
_INTO = _shape(rf"INTO~ <table> (?:AS~<any>)? (?:{_LISTED})?")
_MERGED = _shape(rf"THEN~INSERT~ {_LISTED}")
_FIRST_BLANK = _shape(r"VALUES~\(~(?:NULL|DEFAULT)~")


class Write(NamedTuple):
    verb: str
    table: str | None  # its bare, upper-case name; None if the statement does not show one
    selects: bool  # the statement reads rows, and so may write values that it does not spell


@lru_cache(maxsize=1024)
def writes_in(text: str, known_sql: bool = False) -> tuple[Write, ...]:
    """Each write in a text that may be SQL. Creating a temporary table is none.

    >>> [write.table for write in writes_in("SELECT 'drop table a'; DELETE FROM s.b; CALL c()")]
    ['B', None]
    """
    if not _ANY_VERB.search(text):
        return ()
    readings = [
        tuple(write for statement in _statements(tokens) for write in _writes(statement, known_sql))
        for tokens in _readings(text)
    ]
    return max(readings, key=len)


@lru_cache(maxsize=1024)
def ends_in_change(sql: str) -> bool:
    """Whether the last statement changes rows or tables. Those before a query only prepare it.

    >>> ends_in_change("BEGIN; DELETE FROM a; COMMIT"), ends_in_change("CREATE TABLE a (b); FROM a")
    (True, False)
    """
    for tokens in _readings(sql) if _ANY_VERB.search(sql) else ():
        last = [s for s in _statements(tokens) if s and not s.startswith(("COMMIT~", "END~"))][-1:]
        if any(write.verb in CHANGES for each in last for write in _writes(each, True)):
            return True
    return False


def supplied_columns(sql: str, table: str, columns: list[str]) -> set[str]:
    """The columns for which the SQL's inserts into a table, by its upper-case name, give values.

    >>> supplied_columns("INSERT INTO a (n) VALUES (1)", "A", ["id", "n"])
    {'n'}
    """
    named: set[str] = set()
    for statement in _statements(_readings(sql)[0]):
        for into in (found for found in _INTO.finditer(statement) if found["table"] == table):
            listed = into["listed"] or ((merged := _MERGED.search(statement)) and merged["listed"])
            given = listed.replace('"', "").split("~") if listed else [c.upper() for c in columns]
            named.update(given[bool(_FIRST_BLANK.search(statement, into.start())) :])
    return {column for column in columns if column.upper() in named}


def is_sql(text: str) -> bool:
    return any(_STATEMENT.match(statement) for statement in _statements(_readings(text)[0]))


def literals(text: str) -> Counter[str]:
    """The strings, numbers and words of some SQL, each as often as it is there."""
    found: Counter[str] = Counter()
    for tokens in _readings(text):
        found |= Counter(re.sub("^[NE]'", "'", token[0]) for token in tokens)
    return found


def _readings(text: str) -> list[list[re.Match[str]]]:
    """The tokens by each system's rules, less a statement that only some leave unclosed."""
    lexers = _LEXERS if re.search(r"[\\#$]|/[*/]|--", text) else _LEXERS[:1]
    readings = [[t for t in lexer.finditer(text) if not t["skip"]] for lexer in lexers]
    unclosed = [tokens for tokens in readings if tokens and tokens[-1]["unclosed"]]
    for tokens in unclosed if len(unclosed) < len(readings) else ():
        while tokens and tokens[-1][0] != ";":
            tokens.pop()
    return readings


def _statements(tokens: list[re.Match[str]]) -> list[str]:
    def spelt(token: re.Match[str]) -> str:
        if token["string"] or token["unclosed"]:
            return "'"
        word = re.sub("[~;]", "?", (token["name"] or token[0]).upper())
        if token["name"] and not token[0].replace("$", "").isidentifier():
            return '"' + word.strip('[]"`')  # quoted or qualified, and so no keyword
        return token[0] if token[0] == ";" else word

    return "".join(f"{spelt(token)}~" for token in tokens).split(";~")


def _writes(statement: str, known_sql: bool) -> Iterator[Write]:
    inert = not known_sql or statement.startswith(("SHOW~", "EXPLAIN~", "DESC"))
    if inert and not _STATEMENT.match(statement):
        return
    found = [match for shape in _SHAPES for match in shape.finditer(statement)]
    if not found and known_sql and not _TEMPORARY.match(statement):
        found = list(_BY_VERB.finditer(statement))[-1:]
    for match in sorted(found, key=re.Match.start):
        table = match.groupdict().get("table")
        if table and match[0].startswith(("UPDATE", "DELETE")):  # they may name it by an alias
            aliased = _shape(rf"(?:FROM|JOIN)~ <table> (?:AS~)? {re.escape(table)}~")
            table = source["table"] if (source := aliased.search(statement)) else table
        yield Write(
            match[0].partition("~")[0], table, "SELECT~" in statement or "USING~" in statement
        )
