_target_: planner.design.adaptive.Adaptive
use_breakers: false
