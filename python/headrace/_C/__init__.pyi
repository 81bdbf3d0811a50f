"""The types of the native module, a file for each area of python/bindings."""

from ._archives import *
from ._autograd import *
from ._base import *
from ._collate import *
from ._cuda import *
from ._datasets import *
from ._deployment import *
from ._distributed import *
from ._distributions import *
from ._futures import *
from ._graph import *
from ._loader import *
from ._media import *
from ._open import *
from ._optim import *
from ._pipes import *
from ._records import *
from ._relay import *
from ._rpc import *
from ._saving import *
from ._sharding import *
from ._storage import *
from ._summary import *
from ._tensor import *
from ._transforms import *
from ._writers import *
