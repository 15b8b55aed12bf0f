from .analysis import analyse as analyse
from .cells import interval as interval
from .cells import marked as marked
from .cells import scored as scored
from .cells import summarise as summarise
from .flat import findings as findings
from .headline import LEVEL as LEVEL
from .planner import plan as plan
