# The recipe of the latest steps of standard.pt. Its card, standard.md, has the earlier ones.
steps: 6250
crops: 96  # stretches of 4.8 s in one step, in each process
fresh_examples: 24  # made for each step
seed: 0
rate: 0.0018
twin_pace: 0  # its rate over the network's; at 0 it stays as it is
falling_share: 0.85  # of the steps: over the last ones the rate falls to nothing
weight_decay: 0.05
momentum: 0.95
ctc_weight: 2
validate_every: 1000000
# SIL and the 39 English ones in this order, then any of your own
phones: [SIL, AA, AE, AH, AO, AW, AY, B, CH, D, DH, EH, ER, EY, F, G, HH, IH, IY, JH, K, L, M, N, NG, OW, OY, P, R,
  S, SH, T, TH, UH, UW, V, W, Y, Z, ZH]
network:
  width: 128  # of the stream; this and hidden are multiples of 32
  hidden: 768
  dilations: [1, 1, 1, 2, 1, 2, 1, 2, 1, 1, 1, 1]  # one for each block
  sparsity: 0.00004  # the weight of a penalty on each unit that fires: about one in ten then does
twin:
  width: 64
  hidden: 128
  dilations: [1, 1, 1, 1, 1, 1, 1, 1]
  sparsity: 0
front_end:
  bands: 40
  stack: 3  # frames of 10 ms in a step
  delay: 4  # steps that the network may listen on before it names a phone
  level_decay_db: 0.15  # that the tracked level falls in a frame
  range_db: 64  # that is heard below that level
augmentation:
  corpus_power: 0.95  # a corpus is drawn by its hours to this power, so a small one is not drowned
  foreign_weight: 0.45  # of speech that is not English
  most_takes: 300  # a text that is said more often is drawn as if this often
  isolated_share: 0.4  # of crops that hold words said alone
  shuffled_share: 0.25
  long_pause_share: 0.12  # of pauses between lone words: 0.6 to 3 s
  fast_share: 0.07  # of phrases, said 1.25 to 2 times as fast
  child_share: 0.07
  voice_spread: 0.4  # how far each voice's formants, colour and level are bent
  room_share: 0.6
  loudspeaker_share: 0.08  # of those in a room
  clipped_share: 0.04
  bang_share: 0.1
  lowest_snr_db: 2  # between the loudest frames of the speech and of the noise
  median_snr_db: 15
  talker_share: 0.2  # of crops in which one other person talks
  loudest_talker_db: 8  # below the caller
  faintest_talker_db: 32
