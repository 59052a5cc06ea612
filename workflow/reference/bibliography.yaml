# Each `source` of the ledger, in the report's order, with what was read of it.
Liu & Shroff 2019:
  citation: >-
    Fang Liu and Ness Shroff. Data Poisoning Attacks on Stochastic Bandits. Proceedings of the 36th
    International Conference on Machine Learning, PMLR 97, 2019.
  read: >-
    The paper, its supplement and the slides. The values of Figures 3 and 4 are the authors',
    recovered from the vector paths of the PDF.
Liu & Shroff's scripts:
  citation: Fang Liu. DataPoisonBandits, MATLAB scripts. github.com/fangliu0302/DataPoisonBandits
  read: Read, and run in Octave 10 with an exact solver in place of MATLAB's optimisers.
Joseph et al. 2019:
  citation: >-
    Anthony D. Joseph, Blaine Nelson, Benjamin I. P. Rubinstein and J. D. Tygar. Adversarial Machine
    Learning. Cambridge University Press, 2019.
  read: Appendix B only. Chapter 4 was not available, so the theorems are inferred from their proofs.
Kloft and Laskov 2012:
  citation: >-
    Marius Kloft and Pavel Laskov. Security Analysis of Online Centroid Anomaly Detection. Journal
    of Machine Learning Research 13, 2012.
  read: The paper.
Jun et al. 2018:
  citation: >-
    Kwang-Sung Jun, Lihong Li, Yuzhe Ma and Xiaojin Zhu. Adversarial Attacks on Stochastic Bandits.
    Advances in Neural Information Processing Systems 31, 2018.
  read: The abstract only. The attacks, bound and settings are second-hand, from other replications.
Zuo 2024:
  citation: >-
    Shiliang Zuo. Near Optimal Adversarial Attacks on Stochastic Bandits and Defenses with Smoothed
    Responses. International Conference on Artificial Intelligence and Statistics, 2024.
  read: The paper, and the author's notebook at github.com/ShiliangZuo/BanditAttack.
Xu et al. 2021:
  citation: >-
    Yinglun Xu, Bhuvesh Kumar and Jacob Abernethy. Observation-Free Attacks on Stochastic Bandits.
    Advances in Neural Information Processing Systems 34, 2021.
  read: The main text of the submitted version. The appendix is second-hand.
Zeng et al. 2025:
  citation: >-
    Qirun Zeng et al., on attacks on stochastic bandits by fake data injection. arXiv:2505.21938,
    2025.
  read: >-
    Not the paper. The attacks and values are from the first author's simulator,
    github.com/qirunzeng/bandit-fake-data-injection, at commit 151ca04.
This package:
  citation: poisonlab. Its own findings are derived in its notebooks.
  read: ""
