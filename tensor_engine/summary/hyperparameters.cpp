#include "tensor_engine/summary/hyperparameters.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/summary/values.h"

namespace hr::summary {
namespace {

enum class DataType : std::uint8_t { string = 1, boolean = 2, number = 3 };

DataType type_of(const Hyperparameter& given) {
  if (std::holds_alternative<std::string>(given)) {
    return DataType::string;
  }
  return std::holds_alternative<bool>(given) ? DataType::boolean : DataType::number;
}

/// A `google.protobuf.Value`.
Proto typed(const Hyperparameter& given) {
  constexpr int kNumber = 2;
  constexpr int kString = 3;
  constexpr int kBool = 4;
  if (const auto* text = std::get_if<std::string>(&given)) {
    return Proto().text(kString, valid_text("a hyperparameter", *text));
  }
  if (const auto* truth = std::get_if<bool>(&given)) {
    return Proto().integer(kBool, *truth ? 1 : 0);
  }
  const auto* whole = std::get_if<std::int64_t>(&given);
  return Proto().float64(kNumber,
                         whole != nullptr ? static_cast<double>(*whole) : std::get<double>(given));
}

/// An `HParamInfo`.
Proto described(const std::string& name, DataType type, const Domains& domains) {
  constexpr int kName = 1;
  constexpr int kType = 4;
  constexpr int kDomain = 5;
  Proto info;
  info.text(kName, valid_text("the name of a hyperparameter", name))
      .integer(kType, static_cast<std::int64_t>(type));
  if (const auto found = domains.find(name); found != domains.end()) {
    Proto list;
    for (const Hyperparameter& choice : found->second) {
      if (type_of(choice) != type) {
        throw TypeError("add_hparams: the domain of " + quote(name) +
                        " holds a value of another type than the hyperparameter");
      }
      list.message(1, typed(choice));
    }
    info.message(kDomain, list);
  }
  return info;
}

/// `field` is one of `HParamsPluginData`.
Proto part(std::string_view tag, int field, const Proto& content) {
  return plugin_value(tag, "hparams", Proto().message(field, content));
}

}  // namespace

std::vector<Proto> session_values(const Hyperparameters& hparams, const NamedScalars& metrics,
                                  const Domains& domains) {
  for (const auto& domain : domains) {
    if (std::ranges::none_of(hparams, [&](const auto& it) { return it.first == domain.first; })) {
      throw TypeError("add_hparams: " + quote(domain.first) + " has a domain, but no value");
    }
  }
  constexpr int kHparamInfos = 4;
  constexpr int kMetricInfos = 5;
  constexpr int kTag = 2;
  constexpr int kSuccess = 1;
  Proto experiment;
  Proto start;
  for (const auto& [name, value] : hparams) {
    experiment.message(kHparamInfos, described(name, type_of(value), domains));
    // An entry of the session's map.
    start.message(1, Proto().text(1, name).message(2, typed(value)));
  }
  for (const auto& metric : metrics) {
    experiment.message(kMetricInfos, Proto().message(1, Proto().text(kTag, metric.first)));
  }
  std::vector<Proto> values{part("_hparams_/experiment", 2, experiment),
                            part("_hparams_/session_start_info", 3, start),
                            part("_hparams_/session_end_info", 4, Proto().integer(1, kSuccess))};
  for (const auto& [tag, number] : metrics) {
    values.push_back(scalar_value(tag, number, ScalarStyle::simple));
  }
  return values;
}

}  // namespace hr::summary
