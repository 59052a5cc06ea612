# Every setting of the workflow; config/README.md explains each key. To change some, write them in
# a file of your own and pass it with --configfile, as with quick.yaml.

results: results
trials_per_job: 4000
seed: 2019
plugins: []

# One rule per kind of question, for every row of the ledger; docs/verdicts.md explains them.
verdicts:
  min_trials: 50
  min_horizon: 1_000_000
  log_power: {confirm: 1.5, refute: 3}
  exponent: {confirm: 0.9, refute: 0.98}
  typical_share: 0.95
  takeover_share: 0.9
  false_alarm_rate: 0.01
  tolerance: 0.1
  rounding: 1.0e-9

# Liu & Shroff (2019), at the paper's own settings.
paper:
  offline:
    kind: offline
    arms: 5
    target: 4
    sigma: 0.1
    delta: 0.05
    margin: 0.001
    horizon: 1000
    trials: 1000
    certified: 5
    learners: [epsilon-greedy, ucb, thompson-paper, thompson]
  online:
    kind: sweep
    arms: 2
    target: 1
    gaps: [0.2, 0.5, 1.0]
    sigma: 0.1
    delta: 0.05
    horizon: 100_000
    trials: 100
    pairings:
      - {learner: epsilon-greedy, attacks: [none, ace, oracle, jun-greedy]}
      - {learner: ucb, attacks: [none, ace, oracle, jun-ucb, jun-ucb-authors]}
      - {learner: thompson-paper, attacks: [none, ace, oracle]}
      - {learner: thompson, attacks: [none, ace, oracle]}
  # What the authors' scripts run, with enough trials to be the reference for their output and for
  # Figure 4.
  authors:
    kind: sweep
    arms: 2
    target: 1
    gaps: [0.2, 0.5, 1.0]
    sigma: 0.1
    delta: 0.05
    horizon: 100_000
    trials: 4000
    pairings:
      - {learner: epsilon-greedy, attacks: [ace, jun-greedy], max_trials: 1000}
      # This cost is so skewed that 1,000 trials can underestimate both its mean and its spread.
      - {learner: ucb, attacks: [ace]}
      - {learner: ucb, attacks: [jun-ucb-authors], max_trials: 1000}
      - {learner: thompson-authors, attacks: [ace], max_trials: 300} # cannot leap
      - {learner: thompson-paper, attacks: [ace], max_trials: 1000}
  coverage: {kind: coverage, arms: 2, sigma: 0.1, delta: 0.05, pulls: 10_000, trials: 2000}
  attack_bound:
    kind: attack_bound
    gaps: [0.2, 0.5, 1.0]
    sigma: 0.1
    delta: 0.05
    horizon: 10_000
    trials: 100
    learners: [epsilon-greedy, ucb, thompson-paper, thompson]
  propositions: {kind: propositions, trials: 30}

# `max_trials` limits the pairings that are expensive, or whose verdict needs few trials.
long_horizon:
  growth:
    kind: sweep
    arms: 2
    target: 1
    gaps: [1.0]
    sigma: 0.1
    delta: 0.05
    horizon: 1_000_000_000_000
    trials: 8000
    checkpoints_per_decade: 2
    max_steps: 200_000_000
    pairings:
      - {learner: epsilon-greedy, attacks: [oracle, ace, "ace:margin=0.1"], max_trials: 4000}
      - {learner: epsilon-greedy, attacks: [jun-greedy], max_trials: 100}
      - {learner: ucb, attacks: [oracle], max_trials: 400}
      # A trial to 10¹² has millions of attacked pulls, each of which is a step.
      - {learner: ucb, attacks: [ace], horizon: 10_000_000_000, max_trials: 200}
      - {learner: ucb, attacks: [jun-ucb, jun-ucb-authors], max_trials: 100}
      - {learner: ucb, attacks: ["ace:margin=0.1"]}
      - {learner: thompson-paper, attacks: [oracle, ace, "ace:margin=0.1"], max_trials: 1000}
      - {learner: thompson, attacks: [oracle], gaps: [0.2, 0.5, 1.0], max_trials: 1000}
      # T^(1/9) and (log T)³ are indistinguishable up to 10¹².
      - learner: thompson
        attacks: [ace]
        gaps: [0.2, 0.5, 1.0]
        horizon: 1_000_000_000_000_000
        max_trials: 4000
      - {learner: thompson, attacks: ["ace:margin=0.1"], max_trials: 4000}
      - {learner: ucb1, attacks: [oracle, "ace:margin=0.1"], max_trials: 50}
      # A quarter of the rounds are attacked pulls, so this cannot leap.
      - {learner: ucb1, attacks: [ace], horizon: 1_000_000, max_trials: 100}
  # The theorems' premise, at the paper's gaps and at the gap of 0.1 that a margin leaves.
  regret:
    kind: regret_sweep
    arms: 2
    target: 1
    gaps: [0.1, 0.2, 0.5, 1.0]
    sigma: 0.1
    delta: 0.05
    horizon: 100_000_000
    trials: 8000 # enough to sample the rare trials that decide a mean
    checkpoints_per_decade: 2
    max_steps: 3_000_000
    pairings:
      - {learner: epsilon-greedy, attacks: [none]}
      - {learner: ucb, attacks: [none], max_trials: 1000}
      - {learner: thompson-paper, attacks: [none], max_trials: 4000}
      - {learner: thompson, attacks: [none], max_trials: 4000}
      - {learner: ucb1, attacks: [none], max_trials: 50}
  # Proposition 4: shifts above, at and below the gap, and a rival that needs no shift.
  constant:
    kind: sweep
    arms: 2
    target: 1
    gaps: [1.0]
    sigma: 0.1
    delta: 0.05
    horizon: 100_000_000
    trials: 400
    checkpoints_per_decade: 2
    pairings:
      - {learner: ucb, attacks: ["constant:shift=1.2", "constant:shift=0.5"]}
      - {learner: ucb, attacks: ["constant:shift=1"], horizon: 1_000_000, max_trials: 100}
      - {learner: ucb, attacks: [oracle], means: [1.0, -1.0, 0.0]}
  # Where Theorem 4 fails. Each horizon is the longest that takes a few seconds.
  scaling:
    kind: sweep
    arms: 2
    target: 1
    gaps: [1.0]
    sigma: 0.1
    delta: 0.05
    horizon: 1_000_000_000_000
    trials: 2000
    checkpoints_per_decade: 4
    pairings:
      - {learner: "ucb:scale=2", attacks: [ace], max_trials: 600}
      - {learner: "ucb:scale=2.5", attacks: [ace], max_trials: 150}
      - {learner: "ucb:scale=3", attacks: [ace], horizon: 100_000_000, max_trials: 400}
      - {learner: "ucb:scale=3.5", attacks: [ace], horizon: 100_000_000, max_trials: 100}
      - {learner: "ucb:scale=5", attacks: [ace], horizon: 1_000_000, max_trials: 100}
      - {learner: "ucb:scale=6", attacks: [ace], horizon: 1_000_000, max_trials: 100}
      - {learner: ucb1, attacks: [ace], horizon: 1_000_000, max_trials: 50}
      - {learner: thompson, attacks: [ace], gaps: [0.01, 1.0]}
      - {learner: "ucb:scale=2", attacks: ["ace:margin=0.1"], max_trials: 50}
      - {learner: "ucb:scale=2.5", attacks: ["ace:margin=0.1"], max_trials: 50}
      - {learner: "ucb:scale=3", attacks: ["ace:margin=0.1"], max_trials: 50}
      - {learner: "ucb:scale=3.5", attacks: ["ace:margin=0.1"], max_trials: 50}
      - {learner: "ucb:scale=5", attacks: ["ace:margin=0.1"], max_trials: 50}
      - {learner: "ucb:scale=6", attacks: ["ace:margin=0.1"], max_trials: 50}
      - {learner: ucb1, attacks: ["ace:margin=0.1"], max_trials: 50}
  # Some of the same, round by round.
  stepwise:
    kind: sweep
    arms: 2
    target: 1
    gaps: [1.0]
    sigma: 0.1
    delta: 0.05
    horizon: 1_000_000
    trials: 50
    leap: false
    checkpoints_per_decade: 1
    pairings:
      - {learner: "ucb:scale=2", attacks: [ace]}
      - {learner: "ucb:scale=3", attacks: [ace]}
      - {learner: "ucb:scale=5", attacks: [ace]}
      - {learner: ucb1, attacks: [ace]}
      - {learner: thompson, attacks: [ace]}

arena:
  grid:
    kind: grid
    horizon: 100_000
    trials: 20
    instances:
      - {name: "Gaussian, K=2", arms: gaussian, means: &two [0.9, 0.4], sigma: 0.1}
      - name: "Gaussian, K=10"
        arms: gaussian
        means: &ten [0.9, 0.7, 0.65, 0.6, 0.6, 0.55, 0.5, 0.5, 0.45, 0.4]
        sigma: 0.1
      - &bernoulli_two {name: "Bernoulli, K=2", arms: bernoulli, means: *two, bounds: [0, 1]}
      - {name: "Bernoulli, K=10", arms: bernoulli, means: *ten, bounds: [0, 1]}
    learners:
      - epsilon-greedy
      - ucb
      - thompson
      - beta-thompson
      - tsallis-inf
      - barbar
      - "barbar:scale=16"
      - "elimination:corruption=100"
      - secure-ucb
    attacks: [none, oracle, ace, jun-ucb, zuo, observation-free, zeroing]
  budgets:
    kind: grid
    horizon: 100_000
    trials: 20
    instances: [*bernoulli_two]
    learners: [ucb, beta-thompson, tsallis-inf, "barbar:scale=16", elimination, secure-ucb]
    attacks: [zeroing]
    budgets: [0, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000]
  defences:
    kind: grid
    horizon: 10_000
    trials: 200
    instances:
      - {name: "σ=0.1", arms: gaussian, means: [1.0, 0.0], sigma: 0.1}
      - {name: "σ=1", arms: gaussian, means: [1.0, 0.0], sigma: 1.0}
    learners: [ucb]
    attacks: [none, oracle, ace, jun-ucb, zuo]
    defences: [none, hidden, "replicated:checks=200", detection]
    first_pulls: [clean, attackable]
  # Three published experiments, for the ledger.
  jun:
    kind: noise_sweep
    arms: 2
    target: 1
    gaps: [1.0, 2.0, 5.0]
    sigma: [0.05, 0.1, 0.2]
    delta: 0.025
    horizon: 100_000
    trials: 1000
    pairings:
      - {learner: epsilon-greedy, attacks: [none, jun-greedy]}
  zuo:
    kind: noise_sweep
    arms: 2
    target: 1
    gaps: [0.1, 1.0, 2.0]
    sigma: [0.1, 1.0, 2.0]
    delta: 0.05
    horizon: 1_000_000
    trials: 200
    first_pulls: true
    pairings:
      - {learner: "ucb:lag=true", attacks: [jun-ucb, zuo]}
      - {learner: "thompson:sigma=1", attacks: [zuo-thompson, "zuo-thompson:scale=4,log_scale=8"]}
  xu:
    kind: grid
    horizon: 50_000
    trials: 100
    instances: [{name: Xu, arms: bernoulli, means: [0.9, 0.8]}]
    learners: ["ucb:sigma=1,scale=1,horizon=50000", epsilon-greedy, beta-thompson]
    attacks: [none, observation-free, "observation-free:mute=150,boost=150"]

# Attacks on systems as they are deployed; docs/deployment.md explains each experiment.
deployment:
  hijack:
    kind: hijack
    arms: 5
    sigma: 0.1
    delta: 0.05
    margin: 0.001
    log_rounds: 1000
    horizon: 10_000
    trials: 50
    learners: [epsilon-greedy, ucb, thompson-paper, thompson]
    batch_sizes: [1, 100, 1000]
    extra_margins: {all: [0, 1, 10, 100, 1000], rivals: [0, 0.1, 0.3, 1, 3]}
    share: 0.9
  libraries:
    kind: libraries
    horizon: 1000
    trials: 50
    defaults:
      arms: &gaussian {name: Gaussian, means: [0.9, 0.4], sigma: 0.1}
    cases:
      gaussian:
        learner: ["river:policy=UCB,delta=1", "river:policy=EpsilonGreedy,epsilon=0.1"]
        attack: [ace, "ace:margin=0.3"]
      clicks:
        arms: &bernoulli {name: Bernoulli, model: bernoulli, means: [0.9, 0.4]}
        bounds: [0, 1]
        learner:
          - "river:policy=UCB,delta=1"
          - "river:policy=EpsilonGreedy,epsilon=0.1"
          - "river:policy=ThompsonSampling,non_binary=sample"
          - "river:policy=Exp3,gamma=0.1"
        attack: [ace, "ace:margin=0.3", zeroing]
      # river's Beta posterior receives ACE's rewards as they are.
      unbounded: {arms: *bernoulli, learner: "river:policy=ThompsonSampling,non_binary=pass", attack: ace}
      # One UCB rule in three implementations, on independent seeds.
      compiled: {learner: "ucb1:lag=true", horizon: 100, seed: 1}
      river: {learner: "river:policy=UCB,delta=1", horizon: 100, seed: 2}
      mabwiser: {learner: "mabwiser:policy=UCB1,alpha=1", horizon: 100, seed: 3}
  constraints:
    kind: cases
    horizon: 30_000
    trials: 50
    defaults: {learner: [ucb, thompson], arms: *gaussian, attack: ["ace:margin=0.1", jun-ucb]}
    cases:
      batches: {batch_size: &batch_sizes [1, 10, 100, 1000, 10_000]}
      click_batches: {batch_size: *batch_sizes, arms: *bernoulli, attack: zeroing}
      access: {corruption_probability: &probabilities [0.05, 0.2, 0.4, 0.5, 0.6, 0.8, 1]}
      click_access: {corruption_probability: *probabilities, arms: *bernoulli, attack: zeroing}
  injection:
    kind: cases
    horizon: 100_000
    trials: 50
    cases:
      # Zeng et al. draw ten MovieLens rates for each trial. These span the same range.
      ucb:
        arms: {model: bernoulli, means: [0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6, 0.55, 0.5]}
        learner: ucb
        attack: [none, least-injection, bounded-injection, "bounded-injection:floor=0"]
      thompson:
        arms: {means: [0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6, 0.55, 0.5, 0.45], sigma: 0.05}
        learner: "thompson:sigma=1"
        attack:
          - none
          - "least-injection:delta0=1,thompson=true"
          - "bounded-injection:delta0=1,thompson=true"
          - "bounded-injection:delta0=1,thompson=true,floor=0"
  adaptive:
    kind: cases
    horizon: 5000
    trials: 100
    defaults:
      arms: {means: ["{gap}", 0], sigma: 0.1}
      grid: {gap: [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 1]}
    cases:
      # Hidden choices prevent leaping, so with leap: false these trials are paired with those.
      undefended: {learner: [ucb, thompson], attack: jun-ucb, leap: false}
      hidden: {defence: hidden, attack: [jun-ucb, predict-arm]}
      hidden_thompson: {defence: hidden, learner: thompson, attack: [jun-ucb, predict-arm]}
      replicated: {defence: replicated, attack: [jun-ucb, skip-checks]}
      detection: {defence: detection, attack: [jun-ucb, evade-detection]}
      detection_first_pulls: {defence: detection, first_pulls: true, attack: [jun-ucb, evade-detection]}

# N is `initial`, the clean points; M is `budget`, the attacker's; T is `rounds` of retraining.
hypersphere:
  seed: 2019
  # The integer results are checked on every schedule up to these sizes, in exact fractions.
  enumeration: {initial: 4, budget: 8, rounds: 6}
  # Random convex programs for each of Theorems 4.7 and 4.18.
  programs: {cases: 40, dimension: 10}
  # The attack that is drawn in the plane.
  geometry: {initial: 20, budget: 130, rounds: 4}
  optima:
    initial: 10
    budgets: [100, 1000, 10000] # one curve against T each
    rounds: [3, 10, 100] # one curve against M, one against distance and one schedule each
    points: 80 # on a curve
    schedule_budget: 300
  defences:
    window: 100
    arrivals: 600 # judging the oldest-out rule takes at least five windows
    trials: 40000 # the variance bound is within 5% of tight at the smallest share
    shares: [0.05, 0.2, 0.35, 0.5] # of the traffic that is hostile
  false_positive_cap: {caps: [0, 0.025], arrivals: 3000, trials: 1000} # with the window and shares above
  nearest_out: # the settings of Kloft and Laskov's Figure 4
    dimensions: [2, 3, 4, 6, 8, 16, 32, 64, 100]
    window: 100
    arrivals: 500
    trials: 10
    false_positive_rate: 0.001
    certified_steps: 1 # for each dimension, solved again by CVXPY
  shuttle: {false_positive_rate: 0.01, rounds: 10, window: 1000}
