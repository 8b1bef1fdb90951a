# @package _global_
# 200 adaptive campaigns on Figure 4, to time with workers=1 and workers=2.
name: throughput-${workers}
replicates: 200
budget:
  wells: 80
