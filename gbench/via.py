"""A model under an outside agent has a name of its own, such as `openai/gpt-6-luna via codex`.

Keys, study.json, the ledger and the table of runs all use that name where they name a model. So
whatever keeps two models apart keeps two agents apart, in anyone's code.
"""

VIA = " via "
LOOP = "gbench"  # how a command line asks for gbench's own loop, which records leave blank


def name_of(model: str, agent: str) -> str:
    return f"{model}{VIA}{agent}" if agent else model


def split(name: str) -> tuple[str, str]:
    """The model's id, and the agent.

    >>> split("openai/gpt-6-luna via codex"), split("openai/gpt-6-luna")
    (('openai/gpt-6-luna', 'codex'), ('openai/gpt-6-luna', ''))
    """
    model, _, agent = name.partition(VIA)
    return model, agent


def shown(agent: str) -> str:
    return agent or "gbench's loop"
