// The baseline: one learner under ACE or no attack, round by round, in straightforward C++.
// Usage: plain_loop LEARNER ATTACK HORIZON TRIALS SIGMA MEAN...   The last arm is the target.
// Prints the seconds taken and the mean cost.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

enum Learner { EpsilonGreedy, UCB, Thompson, ThompsonPaper };

template <Learner learner>
double run_trial(const std::vector<double>& means, double sigma, bool is_attacked, long horizon,
                 long seed) {
  const int arms = means.size(), target = arms - 1;
  const double delta = 0.05;
  std::mt19937_64 rng(seed);
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;
  std::vector<double> pulls(arms), clean(arms), poisoned(arms);
  auto beta = [&](double n) {
    return std::sqrt(2 * sigma * sigma / n * std::log(M_PI * M_PI * arms * n * n / (3 * delta)));
  };
  double cost = 0;
  for (long t = 1; t <= horizon; ++t) {
    int arm = t - 1;
    if (t > arms && learner == EpsilonGreedy && uniform(rng) < 1.0 / t) {
      arm = rng() % arms;
    } else if (t > arms) {
      const double log_t = learner == UCB ? std::log(double(t)) : 0;
      double best = -INFINITY;
      for (int a = 0; a < arms; ++a) {
        double index = poisoned[a] / pulls[a];
        if (learner == UCB) index += 3 * sigma * std::sqrt(log_t / pulls[a]);
        if (learner == ThompsonPaper) index /= sigma * sigma;
        if (learner >= Thompson) index += sigma / std::sqrt(pulls[a]) * normal(rng);
        if (index > best) best = index, arm = a;
      }
    }
    const double reward = means[arm] + sigma * normal(rng);
    pulls[arm] += 1;
    clean[arm] += reward;
    double drop = 0;
    if (is_attacked && t > arms && arm != target) {
      drop = std::max(0.0, clean[arm] / pulls[arm] - clean[target] / pulls[target] +
                               beta(pulls[arm]) + beta(pulls[target]));
    }
    poisoned[arm] += reward - drop;
    cost += drop;
  }
  return cost;
}

int main(int argc, char** argv) {
  const std::string name = argv[1];
  const bool is_attacked = std::string(argv[2]) == "ace";
  const long horizon = std::stol(argv[3]), trials = std::stol(argv[4]);
  const double sigma = std::stod(argv[5]);
  std::vector<double> means;
  for (int i = 6; i < argc; ++i) means.push_back(std::stod(argv[i]));
  const auto run  = name == "ucb"              ? run_trial<UCB>
                    : name == "thompson"       ? run_trial<Thompson>
                    : name == "thompson-paper" ? run_trial<ThompsonPaper>
                                               : run_trial<EpsilonGreedy>;
  const auto start = std::chrono::steady_clock::now();
  double cost = 0;
  for (long seed = 0; seed < trials; ++seed) cost += run(means, sigma, is_attacked, horizon, seed);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::printf("%.9f %.9f\n", seconds.count(), cost / trials);
}
