"""One kernel for all of a command's notebooks, which then import their libraries once."""

import atexit
import sys
from contextlib import suppress
from functools import cache
from queue import Empty

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from jupyter_client.provisioning.local_provisioner import LocalProvisioner

# As ipykernel's own launcher, which also keeps the working folder's modules out until it is up.
_LAUNCH = """
import sys; sys.path[:] = filter(None, sys.path)
from gbench.overhead import start_lean; start_lean()
from ipykernel.kernelapp import IPKernelApp; app = IPKernelApp.instance(); app.initialize()
import os; os.remove(app.abs_connection_file)  # both ends have read it, and a kill would leave it
app.start()
"""
_ARGUMENTS = [
    "--IPKernelApp.log_level=CRITICAL",  # it would report the interrupt of every shutdown
    "--HistoryManager.enabled=False",
    # Every notebook begins with this, and here it goes on while the command imports papermill.
    "--IPKernelApp.exec_lines=with __import__('gbench').overhead.lasting_objects(): "
    "__import__('gbench.notebook')",
]


class Client(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Jupyter's own then waits for 0.2 s of silence, which each notebook would cost."""
        while await self.is_alive():
            self.kernel_info()
            with suppress(Empty):
                await self.get_shell_msg(timeout=1)
                await self.get_iopub_msg(timeout=0.02)  # so no output of a cell will be missed
                return


@cache
def start() -> KernelManager:
    # With no kernel folders, nothing else that is registered as python3 has a say.
    own_python = KernelSpecManager(kernel_dirs=[])
    kernel = KernelManager(
        kernel_spec_manager=own_python, transport_encryption="auto", client_factory=Client
    )
    assert kernel.kernel_spec
    kernel.kernel_spec.argv = [sys.executable, "-c", _LAUNCH, "-f", "{connection_file}"]
    kernel.start_kernel(extra_arguments=_ARGUMENTS)
    atexit.register(_stop, kernel)
    return kernel


def _stop(kernel: KernelManager) -> None:
    if kernel.has_kernel:
        own = kernel.provisioner
        assert isinstance(own, LocalProvisioner) and own.process
        own.process.kill()
        own.process.wait()  # Jupyter would look only every 0.1 s
        kernel.shutdown_kernel(now=True)  # which ends the kernel's children too


def forget_variables() -> None:
    # A reset collects garbage, and would walk all the libraries' objects unless they are frozen.
    reset = "__import__('gc').freeze(); get_ipython().reset(new_session=True)"
    reset += "; __spec__ = None"  # which a reset removes, and Dask needs to start its workers
    client = start().blocking_client()
    client.start_channels(iopub=False, stdin=False, hb=False, control=False)
    try:
        sent = client.execute(reset, silent=True)
        while start().is_alive():  # Ctrl-C ends a kernel that is still starting
            with suppress(Empty):
                if client.get_shell_msg(timeout=0.5)["parent_header"]["msg_id"] == sent:
                    return
    finally:
        client.stop_channels()
