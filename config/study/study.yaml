# yaml-language-server: $schema=schema.json
plugins: [my_attack.py]
experiments:
  margin_sweep:
    arms: {model: gaussian, means: [1.0, 0.0], sigma: 0.1}
    learner: [ucb, thompson]
    attack: "undercut:margin={margin}"
    grid: {margin: [0.05, 0.1, 0.2, 0.4]}
    horizon: 10000
    trials: 100
    figures:
      - {name: cost_by_margin, x: margin, y: cost, hue: learner}
      - {name: share_over_time, x: t, y: target_share, hue: margin, panels: learner}
