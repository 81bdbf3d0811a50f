/// What TensorBoard's HParams page shows of a run.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace hr {
class Proto;
}

namespace hr::summary {

/// TensorBoard keeps both kinds of number as float64.
using Hyperparameter = std::variant<bool, std::int64_t, double, std::string>;
using Hyperparameters = std::vector<std::pair<std::string, Hyperparameter>>;

/// All the values that a hyperparameter may take.
using Domains = std::map<std::string, std::vector<Hyperparameter>>;

/// Curves or metrics, each with its name.
using NamedScalars = std::vector<std::pair<std::string, double>>;

/// The `Summary.Value`s of a finished session. Throws TypeError for a domain without a
/// hyperparameter, or of another type.
std::vector<Proto> session_values(const Hyperparameters& hparams, const NamedScalars& metrics,
                                  const Domains& domains);

}  // namespace hr::summary
