_target_: own_parts.correlations
_partial_: true
threshold: 0.4
