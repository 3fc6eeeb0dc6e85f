#include "base/number.h"

#include <charconv>
#include <cstdlib>
#include <cstring>

namespace {

// from_chars takes no plus sign.
const char *skip_plus(const char *start, const char *end) {
    return end - start > 1 && start[0] == '+' && start[1] != '-' ? start + 1 : start;
}

// from_chars does not say which way a number left the range. strtod rounds to zero or infinity.
double saturate(const char *start, const char *end) {
    char digits[512] = {};
    size_t size = static_cast<size_t>(end - start);
    std::memcpy(digits, start, size < sizeof digits ? size : sizeof digits - 1);
    return std::strtod(digits, nullptr);
}

template <typename Real> const char *parse_real(const char *start, const char *end, Real *value) {
    auto [after, error] = std::from_chars(skip_plus(start, end), end, *value);
    if (error == std::errc::result_out_of_range) {
        *value = static_cast<Real>(saturate(start, after));
    }
    return error == std::errc::invalid_argument ? nullptr : after;
}

} // namespace

const char *hw_parse_real(const char *start, const char *end, double *value) {
    return parse_real(start, end, value);
}

const char *hw_parse_float(const char *start, const char *end, float *value) {
    return parse_real(start, end, value);
}

const char *hw_parse_integer(const char *start, const char *end, int64_t *value) {
    auto [after, error] = std::from_chars(skip_plus(start, end), end, *value);
    return error == std::errc() ? after : nullptr;
}

char *hw_print_real(char *buffer, double value) {
    return std::to_chars(buffer, buffer + HW_NUMBER_SIZE, value).ptr;
}

char *hw_print_float(char *buffer, float value) {
    return std::to_chars(buffer, buffer + HW_NUMBER_SIZE, value).ptr;
}

char *hw_print_rounded(char *buffer, double value, int digits) {
    return std::to_chars(buffer, buffer + HW_NUMBER_SIZE, value, std::chars_format::general, digits)
        .ptr;
}

char *hw_print_integer(char *buffer, int64_t value) {
    return std::to_chars(buffer, buffer + HW_NUMBER_SIZE, value).ptr;
}
