#pragma once

#include "weir/detail/operator.hpp"

// How each language spells the settings that remedies name. A spelling is empty if the language has none.
namespace weir::detail {

std::string spell_disorder(Language language, Duration disorder);
/// These three suggest a length that suits most jobs.
std::string spell_idle(Language language);
std::string spell_advance_after(Language language);
std::string spell_max_future(Language language);
/// `unit` is as --time-unit takes it.
std::string spell_time_unit(Language language, std::string_view unit);
std::string spell_time_format(Language language, std::string_view pattern);

}  // namespace weir::detail
