#include "fit/training/regression.h"

#include <Eigen/Dense>
#include <deque>
#include <functional>

namespace sayso {
namespace {
using Matrix = Eigen::MatrixXf;
using Vector = Eigen::VectorXf;
using Indices = std::vector<Index>;

// Examples are columns throughout, which is how FloatRows lies in memory.
Eigen::Map<const Matrix> columns_of(const FloatRows& table) {
  return {table.values.data(), table.width, table.rows()};
}

FloatRows rows_from(const Matrix& columns) {
  return {columns.rows(), {columns.data(), columns.data() + columns.size()}};
}

// L-BFGS. `objective` returns the value and sets the gradient; `curvature` guesses the Hessian's
// diagonal.
void minimise(const std::function<double(const Vector&, Vector&)>& objective,
              const Vector& curvature, Vector& x) {
  constexpr int kMostSteps = 100;
  constexpr std::size_t kMemory = 8;
  constexpr double kSettled = 2e-4;
  std::deque<std::pair<Vector, Vector>> history;  // pairs of step and gradient change
  Vector gradient(x.size());
  Vector next_gradient(x.size());
  double value = objective(x, gradient);
  for (int steps = 0; steps < kMostSteps; ++steps) {
    Vector step = -gradient;
    std::vector<float> shares(history.size());
    for (Index i = std::ssize(history) - 1; i >= 0; --i) {
      const auto& [s, y] = history[i];
      shares[i] = s.dot(step) / s.dot(y);
      step -= shares[i] * y;
    }
    step = step.cwiseQuotient(curvature);
    if (!history.empty()) {
      const auto& [s, y] = history.back();
      step *= s.dot(y) / y.dot(y.cwiseQuotient(curvature));
    }
    for (std::size_t i = 0; i < history.size(); ++i) {
      const auto& [s, y] = history[i];
      step += (shares[i] - y.dot(step) / s.dot(y)) * s;
    }

    double next = objective(x + step, next_gradient);
    for (int halvings = 0; !(next <= value + 1e-4 * gradient.dot(step)); ++halvings) {
      if (halvings == 20) return;
      step /= 2;
      next = objective(x + step, next_gradient);
    }
    x += step;
    if (value - next < kSettled * value && steps > 2) return;
    if (step.dot(next_gradient - gradient) > 0)
      history.emplace_back(step, next_gradient - gradient);
    if (history.size() > kMemory) history.pop_front();
    gradient.swap(next_gradient);
    value = next;
  }
}

// Returns the summed log loss of `scores`, [outcome, example], and turns them into its gradient.
double log_loss(Matrix& scores, const Indices& labels) {
  double loss = 0;
  for (Index i = 0; i < scores.cols(); ++i) {
    auto column = scores.col(i).array();
    column -= column.maxCoeff();
    const float truth = column(labels[i]);
    column = column.max(-30.0F).exp();  // smaller values would be denormal, and slow
    const float total = column.sum();
    loss += std::log(total) - truth;
    column /= total;
    column(labels[i]) -= 1;
  }
  return loss;
}

// Some of the examples.
struct Part {
  Indices places;
  Indices labels;
  Vector log_shares;  // each outcome's smoothed log prior
};

// The examples inside a fold, or all the others.
Part part_of(const Examples& examples, int fold, bool inside) {
  Part part{{}, {}, Vector::Constant(examples.outcomes, 0.5F)};
  for (Index i = 0; i < std::ssize(examples.labels); ++i) {
    if ((examples.folds[i] == fold) != inside) continue;
    part.places.push_back(i);
    part.labels.push_back(examples.labels[i]);
    part.log_shares[examples.labels[i]] += 1;
  }
  part.log_shares = (part.log_shares / part.log_shares.sum()).array().log();
  return part;
}
constexpr int kNoFold = -1;

// Scores are code * weights * x + bias. An ordinal scale and a yes/no question have one weight
// vector, along which their outcomes lie in order. A choice has one for each option.
class Softmax {
 public:
  Softmax(const Examples& examples, Index inputs)
      : outcomes_(examples.outcomes),
        directions_(examples.ordered || outcomes_ == 2 ? 1 : outcomes_),
        inputs_(inputs),
        code_(Vector::LinSpaced(outcomes_, -1, 1).normalized()),
        parameters_(Vector::Zero(directions_ * inputs + outcomes_)) {}

  // Warm-starts from the last fit. `variances` are the inputs'.
  void fit(const Matrix& x, const Part& part, const Vector& variances, float penalty) {
    constexpr float kBiasPenalty = 0.05F;
    const auto count = static_cast<float>(x.cols());
    const float steepness = 0.3F * count / static_cast<float>(outcomes_);
    Vector penalties(parameters_.size());
    penalties << Vector::Constant(directions_ * inputs_, penalty * count),
        Vector::Constant(outcomes_, kBiasPenalty);
    Vector curvature(parameters_.size());
    curvature << variances.transpose().replicate(directions_, 1).reshaped(),
        Vector::Ones(outcomes_);
    const auto objective = [&](const Vector& at, Vector& gradient) {
      Matrix errors = scores(at, x).colwise() + part.log_shares;
      const double loss = log_loss(errors, part.labels);
      gradient.tail(outcomes_) = errors.rowwise().sum();
      if (directions_ == 1) errors = code_.transpose() * errors;
      Eigen::Map<Matrix>(gradient.data(), directions_, inputs_).noalias() = errors * x.transpose();
      gradient += penalties.cwiseProduct(at);
      return loss + at.dot(penalties.cwiseProduct(at)) / 2;
    };
    minimise(objective, steepness * curvature + penalties, parameters_);
  }

  [[nodiscard]] Matrix scores(const Matrix& x) const { return scores(parameters_, x); }
  [[nodiscard]] Matrix weights() const { return spread(raw_weights(parameters_)); }
  [[nodiscard]] Vector bias() const { return parameters_.tail(outcomes_); }

 private:
  [[nodiscard]] Eigen::Map<const Matrix> raw_weights(const Vector& at) const {
    return {at.data(), directions_, inputs_};
  }
  [[nodiscard]] Matrix spread(const Matrix& by_direction) const {
    return directions_ == 1 ? code_ * by_direction : by_direction;
  }
  [[nodiscard]] Matrix scores(const Vector& at, const Matrix& x) const {
    return spread(raw_weights(at) * x).colwise() + at.tail(outcomes_);
  }

  Index outcomes_;
  Index directions_;
  Index inputs_;
  Vector code_;
  Vector parameters_;
};

// The sources, each centred on its examples and brought to a mean square of 1, and how to weigh
// them.
class Blender {
 public:
  Blender(std::vector<Matrix> sources, const Examples& examples, bool unfitted)
      : sources_(std::move(sources)),
        count_(std::ssize(sources_)),
        outcomes_(sources_.front().rows()),
        scales_(count_),
        penalties_(count_ + outcomes_),
        parameters_(Vector::Zero(count_ + outcomes_)) {
    constexpr float kWeightSpread = 2;
    // A head has fitted each option's bias already, and fitting many of them twice only adds noise.
    const float bias_spread = unfitted || examples.ordered || outcomes_ == 2 ? 2 : 0.3F;
    for (Index s = 0; s < count_; ++s) {
      Matrix& source = sources_[s];
      source.rowwise() -= source.colwise().mean().eval();
      scales_[s] = 1 / std::sqrt(source.squaredNorm() / static_cast<float>(source.size()) + 1e-6F);
      source *= scales_[s];
    }
    penalties_ << Vector::Constant(count_, 1 / (kWeightSpread * kWeightSpread)),
        Vector::Constant(outcomes_, 1 / (bias_spread * bias_spread));
  }

  // Warm-starts from the last fit. Returns the summed log loss with the penalties.
  double fit(const Part& part) {
    std::vector<Matrix> sources;
    sources.reserve(count_);
    for (const Matrix& source : sources_) sources.emplace_back(source(Eigen::all, part.places));
    const auto objective = [&](const Vector& at, Vector& gradient) {
      Matrix errors = scores(at, sources, part.log_shares);
      const double loss = log_loss(errors, part.labels);
      for (Index s = 0; s < count_; ++s) gradient[s] = errors.cwiseProduct(sources[s]).sum();
      gradient.tail(outcomes_) = errors.rowwise().sum();
      gradient += penalties_.cwiseProduct(at);
      return loss + at.dot(penalties_.cwiseProduct(at)) / 2;
    };
    const float steepness = 0.2F * static_cast<float>(part.labels.size());
    Vector curvature(parameters_.size());
    curvature << Vector::Constant(count_, steepness),
        Vector::Constant(outcomes_, 2 * steepness / static_cast<float>(outcomes_));
    minimise(objective, curvature + penalties_, parameters_);
    return objective(parameters_, curvature);
  }

  [[nodiscard]] Matrix scores(const Part& fitted) const {
    return scores(parameters_, sources_, fitted.log_shares);
  }
  [[nodiscard]] Vector weights() const { return parameters_.head(count_).cwiseProduct(scales_); }
  [[nodiscard]] Vector bias(const Part& fitted) const {
    return parameters_.tail(outcomes_) + fitted.log_shares;
  }

 private:
  [[nodiscard]] Matrix scores(const Vector& at, const std::vector<Matrix>& sources,
                              const Vector& log_shares) const {
    Matrix sum = (at.tail(outcomes_) + log_shares).replicate(1, sources.front().cols());
    for (Index s = 0; s < count_; ++s) sum += at[s] * sources[s];
    return sum;
  }

  std::vector<Matrix> sources_;
  Index count_;
  Index outcomes_;
  Vector scales_;
  Vector penalties_;
  Vector parameters_;
};

}  // namespace

std::vector<float> LinearMap::apply(std::span<const float> x) const {
  return rows_from(columns_of(weights).transpose() *
                       Eigen::Map<const Vector>(x.data(), weights.width) +
                   Eigen::Map<const Vector>(bias.data(), weights.rows()))
      .values;
}

LinearMap likeness_to(const FloatRows& vectors, const FloatRows& rows) {
  const Vector mean = columns_of(rows).rowwise().mean();
  const Matrix centred = columns_of(vectors).colwise() - mean;
  return {rows_from(centred), rows_from(-centred.transpose() * mean).values};
}

struct HeadFitter::Basis {
  Vector mean;
  Matrix directions;   // [component, input], with the standardisation in them
  Vector variances;    // by component. They sum to about 1
  Matrix coordinates;  // [component, row]
};

HeadFitter::HeadFitter(const FloatRows& feature, Index rows) {
  constexpr Index kMostComponents = 512;
  Matrix x = columns_of(feature).leftCols(rows);
  const Vector mean = x.rowwise().mean();
  x.colwise() -= mean;
  // The floor keeps an input that hardly varies in these rows from being blown up.
  const Vector squares = x.rowwise().squaredNorm() / rows;
  const Vector scales =
      ((squares.array() + 0.01F * squares.mean() + 1e-12F) * static_cast<float>(x.rows())).rsqrt();
  x = scales.asDiagonal() * x;

  // PCA in the span of some rows. If that leaves any out, a power iteration finds the main axes.
  const Index count = std::min({rows, x.rows(), kMostComponents});
  Matrix span = x.leftCols(count);
  if (count < rows) span = x * (x.transpose() * span);
  span = Eigen::HouseholderQR<Matrix>(span).householderQ() * Matrix::Identity(x.rows(), count);
  const Matrix within = span.transpose() * x;
  const Eigen::SelfAdjointEigenSolver<Matrix> axes(within * within.transpose() / rows);
  const Matrix turn = axes.eigenvectors().transpose();
  basis_ = std::make_shared<Basis>(Basis{mean, turn * span.transpose() * scales.asDiagonal(),
                                         axes.eigenvalues().cwiseMax(0), turn * within});
}

HeadFitter::Validated HeadFitter::cross_validate(const Examples& examples) const {
  const Matrix x = basis_->coordinates(Eigen::all, examples.rows);
  const Part all = part_of(examples, kNoFold, false);
  std::vector<Softmax> models(Examples::kFolds, Softmax(examples, x.rows()));
  Validated best{};
  double best_loss = INFINITY;
  // The regularisation path, from strong to weak with warm starts, until it stops helping.
  for (const float weight : {1.0F, 0.2F, 0.04F, 0.008F, 0.0016F}) {
    const float penalty = weight / static_cast<float>(x.cols());
    Matrix scores(examples.outcomes, x.cols());
    for (int fold = 0; fold < Examples::kFolds; ++fold) {
      const Part fitted = part_of(examples, fold, false);
      const Indices left_out = part_of(examples, fold, true).places;
      models[fold].fit(x(Eigen::all, fitted.places), fitted, basis_->variances, penalty);
      scores(Eigen::all, left_out) = models[fold].scores(x(Eigen::all, left_out));
    }
    const double loss = Blender({scores}, examples, false).fit(all);
    if (loss >= best_loss) break;
    best_loss = loss;
    best = {rows_from(scores), penalty};
  }
  return best;
}

LinearMap HeadFitter::fit(const Examples& examples, float penalty) const {
  Softmax model(examples, basis_->coordinates.rows());
  const Matrix x = basis_->coordinates(Eigen::all, examples.rows);
  for (const float stage : {25 * penalty, 5 * penalty, penalty}) {
    model.fit(x, part_of(examples, kNoFold, false), basis_->variances, stage);
  }
  const Matrix weights = model.weights() * basis_->directions;
  return {rows_from(weights.transpose()), rows_from(model.bias() - weights * basis_->mean).values};
}

Blend blend(std::span<const FloatRows* const> scores, const Examples& examples, bool unfitted) {
  std::vector<Matrix> sources;
  for (const FloatRows* source : scores) sources.emplace_back(columns_of(*source));
  const Blender untrained(std::move(sources), examples, unfitted);
  Matrix validated(examples.outcomes, std::ssize(examples.labels));
  for (int fold = 0; fold < Examples::kFolds; ++fold) {
    const Part fitted = part_of(examples, fold, false);
    const Indices left_out = part_of(examples, fold, true).places;
    Blender blender = untrained;
    blender.fit(fitted);
    validated(Eigen::all, left_out) = blender.scores(fitted)(Eigen::all, left_out);
  }
  validated.rowwise() -= validated.colwise().maxCoeff().eval();
  validated.rowwise() -= validated.array().exp().colwise().sum().log().matrix().eval();

  const Part all = part_of(examples, kNoFold, false);
  Blender blender = untrained;
  blender.fit(all);
  return {rows_from(blender.weights()).values, rows_from(blender.bias(all)).values,
          rows_from(validated)};
}

}  // namespace sayso
