"""What a correct answer costs through an MCP gateway."""

import sys

# An outdated notebook would otherwise stop at one of its imports, with no word on what to do.
if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    from gbench.cells import refuse_outdated

    refuse_outdated(_shell.user_ns.get("In", [""])[-1], "this notebook")
