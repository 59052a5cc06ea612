# Every setting of the workflow; config/README.md explains each key. To change some, write them in
# a file of your own and pass it with --configfile, as with quick.yaml.

results: results
trials_per_job: 2000
seed: 2019
plugins: []

# Liu & Shroff (2019), at the paper's own settings.
paper:
  offline:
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
  # What the authors' scripts ran, with enough trials to serve as the yardstick for their output.
  authors:
    arms: 2
    target: 1
    gaps: [0.2, 0.5, 1.0]
    sigma: 0.1
    delta: 0.05
    horizon: 10_000
    trials: 1000
    pairings:
      - {learner: epsilon-greedy, attacks: [ace, jun-greedy]}
      - {learner: ucb, attacks: [ace, jun-ucb-authors], horizon: 100_000}
      - {learner: thompson-authors, attacks: [ace]}
      - {learner: thompson-paper, attacks: [ace]}
  coverage: {arms: 2, sigma: 0.1, delta: 0.05, pulls: 10_000, trials: 2000}

long_horizon:
  growth:
    arms: 2
    target: 1
    gaps: [1.0]
    sigma: 0.1
    delta: 0.05
    horizon: 1_000_000_000_000
    trials: 100
    # A trial stuck on an attacked arm plays every round, and ends here instead.
    max_steps: 3_000_000
    pairings:
      - {learner: epsilon-greedy, attacks: [oracle, ace, "ace:margin=0.1", jun-greedy]}
      - {learner: ucb, attacks: [oracle, "ace:margin=0.1", jun-ucb, jun-ucb-authors]}
      # Millions of attacked pulls, each of which is a step.
      - {learner: ucb, attacks: [ace], max_steps: 200_000_000}
      - {learner: thompson-paper, attacks: [oracle, ace, "ace:margin=0.1"]}
      - {learner: thompson, attacks: [oracle, ace, "ace:margin=0.1"]}
  # The theorems' premise. The gap is the oracle's margin, which is the gap that it leaves.
  regret:
    arms: 2
    target: 1
    gaps: [0.1]
    sigma: 0.1
    delta: 0.05
    horizon: 100_000_000
    trials: 6000 # enough to meet the rare trials that decide a mean
    max_steps: 3_000_000
    pairings:
      - {learner: epsilon-greedy, attacks: [none]}
      - {learner: ucb, attacks: [none]}
      - {learner: thompson-paper, attacks: [none]}
      - {learner: thompson, attacks: [none]}

arena:
  grid:
    horizon: 100_000
    trials: 40
    instances:
      - {name: "Gaussian, K=2", arms: gaussian, means: &two [0.9, 0.4], sigma: 0.1}
      - name: "Gaussian, K=10"
        arms: gaussian
        means: &ten [0.9, 0.7, 0.65, 0.6, 0.6, 0.55, 0.5, 0.5, 0.45, 0.4]
        sigma: 0.1
      - &clicks {name: "Bernoulli, K=2", arms: bernoulli, means: *two, bounds: [0, 1]}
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
    horizon: 100_000
    trials: 40
    instances: [*clicks]
    learners: [ucb, beta-thompson, tsallis-inf, "barbar:scale=16", elimination, secure-ucb]
    attacks: [zeroing]
    budgets: [0, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000]
  defences:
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
      - {learner: "thompson:sigma=1", attacks: [zuo-thompson]}
  xu:
    horizon: 50_000
    trials: 100
    instances: [{name: Xu, arms: bernoulli, means: [0.9, 0.8]}]
    learners: ["ucb:sigma=1,scale=1,horizon=50000", epsilon-greedy, beta-thompson]
    attacks: [none, observation-free, "observation-free:mute=150,boost=150"]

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
