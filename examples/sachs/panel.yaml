# The T-cell signalling study of Sachs, Perez, Pe'er, Lauffenburger and Nolan, Science 308:523 (2005).
variables:            # each with its spelling in the original files
  Raf: [praf]
  Mek: [pmek]
  Plcg: []
  PIP2: []
  PIP3: []
  Erk: [p44/42]
  Akt: [pakts473]
  PKA: []
  PKC: []
  P38: []
  Jnk: [pjnk]
reagents:
  ICAM-2: {effect: mechanism}                             # a stimulus with no measured target
  Akt-inhibitor: {target: Akt, effect: activity}
  G06976: {target: PKC, effect: activity}
  psitectorigenin: {target: PIP2, effect: abundance}
  U0126: {target: Mek, effect: activity}
  LY294002: {target: [PIP2, PIP3], effect: mechanism}     # inhibits PI3K, which is not measured
  PMA: {target: PKC, effect: activity, direction: up}
  b2cAMP: {target: PKA, effect: activity, direction: up}
assay: {cells_per_well: 850, max_reagents_per_well: 3}
budget: {wells: 48, batches: 2}
design:
  never_together: [G06976+PMA]                            # they push PKC in opposite directions
