"""A Numba pipeline that stops at LLVM IR, for a method that is only ever inlined into its callers.

Each caller is optimised and translated with the method's body in it. Doing both for the method
alone too would take a third of the compile time.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class LinkOnlyCompiler(Compiler):
    """Compiles to a library that other functions can link, and that has no machine code."""

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_compile = True
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        # The dispatcher insists on a built-in function as the entry point, but is never called.
        return super().compile_extra(function)._replace(entry_point=id)
