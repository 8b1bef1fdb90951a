wells: 384
batches: 6
max_reagents_per_well: 4
