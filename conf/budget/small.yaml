wells: 24
batches: 2
max_reagents_per_well: 4
