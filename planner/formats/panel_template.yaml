# A panel says what you measure, what you can perturb, and what you can spend.
# Replace the example with your own. Lines that start with # are optional: remove the # to use one.

readout: continuous             # or discrete, for labels such as low and high

variables: [Raf, Mek, Erk, PKC]
# If your files spell them otherwise, write instead:
# variables: {Raf: [praf], Mek: [pmek], Erk: [p44/42], PKC: []}

# Parts of the network that have no reading. They may be targets, and appear in the prior:
# unmeasured: [PI3K]

# effect: activity    the target is still there, but no longer acts (a kinase inhibitor)
#         abundance   the reagent sets the target's level (siRNA, a knockout)
#         mechanism   the target is shifted and nothing is cut; leave out a target that is unknown
reagents:
  siRaf: {target: Raf, effect: abundance, cost: 3}
  U0126: {target: Mek, effect: activity}
  SCH772984: {target: Erk, effect: activity}
  PMA: {target: PKC, effect: activity, direction: up}
  # Go6983: {target: PKC, effect: activity, price: 200}   # a price is paid once, if the plan uses it
  # LY294002: {target: PI3K, effect: activity}
  # Several doses become Go6976@1 and Go6976@10. Dose and stock share a unit, and give an Echo pick list.
  # Go6976: {target: PKC, effect: activity, dose: [1, 10], stock: 10000, source_well: A1}

assay:
  cells_per_well: 1000          # 1 for a bulk readout
  max_reagents_per_well: 2
  # plate: 96                   # 24, 96 or 384
  # edge_wells: false           # leave the outer wells empty
  # layout: by_hand             # easier to pipette than the default, randomised
  # well_volume: 100            # microlitres
  # drop_volume: 2.5            # nanolitres; 25 on an Echo 525
  # stimulus: EGF               # in every well
  # times: [0, 5, 20, 60]       # when a well may be read, after the stimulus; else at steady state
  # blocks: [donor1, donor2]    # donors or cell lines
  # solvent: {name: DMSO, source_well: P24}

budget:
  wells: 96                     # for the whole campaign
  batches: 4
  # wells_per_batch: 48
  # money: 500                  # in the unit of the reagents' cost per well, which is 1 unless given

# design:
#   min_replicates: 2
#   never_together: [U0126+PMA]
#   one_of: [[U0126, PMA]]      # every well but the controls holds exactly one of each list
#   pin: [U0126]                # run this, whatever the plan
#   veto: [siRaf+PMA]           # never run this
#   focus: [Erk -> Raf]         # the edges or variables that matter most

# prior:
#   required: [Raf -> Mek]
#   forbidden: [Erk -> PKC]
#   network: [Mek -> Erk]       # a hint only; or the name of a graph file beside this one
