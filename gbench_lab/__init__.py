"""The lab: gbench's bundled world, a local stand-in for a CRM, a warehouse and an ITSM.

gbench finds it through `plugin.WORLD`. Every command imports this package, so the names in
__init__.pyi, which notebooks use, load on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
