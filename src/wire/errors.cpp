#include "wire/errors.h"

#include <format>

#include "base/json.h"
#include "sayso/error.h"

namespace sayso {
namespace {

constexpr int kClientLeft = 499;  // nobody receives it; it is counted in the metrics

int status_of(const std::exception& error) {
  if (const auto* http = dynamic_cast<const HttpError*>(&error)) return http->status;
  const auto* ours = dynamic_cast<const Error*>(&error);
  if (ours == nullptr) return 500;
  switch (ours->code()) {
    case ErrorCode::malformed:
    case ErrorCode::too_many_tokens:
      return 400;
    case ErrorCode::invalid:
    case ErrorCode::unavailable:  // not a 5xx, which SDKs would retry
      return 422;
    case ErrorCode::not_found:
      return 404;
    case ErrorCode::failed:
      return 503;
    case ErrorCode::cancelled:
      return kClientLeft;
    case ErrorCode::bad_model:
    case ErrorCode::io:
      return 500;
  }
  return 500;
}

std::string_view type_of(int status) {
  switch (status) {
    case 401:
      return "authentication_error";
    case 403:
      return "permission_error";
    case 404:
      return "not_found_error";
    case 415:
      return "unsupported_media_type";
    case 422:
      return "validation_error";
    case 500:
      return "server_error";
    case 503:
      return "model_unavailable";
    case kOverloaded:
      return "overloaded_error";
    default:
      return "invalid_request_error";
  }
}

Json typesafe_body(const std::exception& error, int status) {
  Json detail = {{"error_type", type_of(status)}, {"message", error.what()}};
  if (const auto* field = dynamic_cast<const FieldError*>(&error)) {
    Json location = field->location;
    location.insert(location.begin(), "body");
    detail = Json::array({{{"loc", location}, {"msg", field->problem}, {"type", field->kind}}});
  } else if (status == 422) {
    detail = Json::array(
        {{{"loc", Json::array({"body"})}, {"msg", error.what()}, {"type", "value_error"}}});
  } else if (const auto* tokens = dynamic_cast<const TooManyTokens*>(&error)) {
    detail.update({{"error_type", "max_tokens_exceeded"},
                   {"count", tokens->count},
                   {"limit", tokens->limit}});
  }
  return {{"detail", detail}, {"error", {{"message", error.what()}, {"type", type_of(status)}}}};
}

Json openai_body(const std::exception& error, int status) {
  Json body = {
      {"message", error.what()}, {"type", type_of(status)}, {"param", nullptr}, {"code", nullptr}};
  if (const auto* field = dynamic_cast<const FieldError*>(&error)) {
    std::string param;  // as in questions[0].levels
    for (const std::string& step : field->location) {
      const bool index = !step.empty() && step.find_first_not_of("0123456789") == std::string::npos;
      param += index ? std::format("[{}]", step) : param.empty() ? step : "." + step;
    }
    if (!param.empty()) {
      body.update({{"param", param}, {"message", std::format("{}: {}", param, field->problem)}});
    }
    body["code"] = field->kind == "missing"     ? "missing_required_parameter"
                   : field->kind == "too_short" ? "array_below_min_length"
                   : field->kind == "too_long"  ? "array_above_max_length"
                                                : "invalid_value";
  } else if (dynamic_cast<const TooManyTokens*>(&error) != nullptr) {
    body["code"] = "context_length_exceeded";
  }
  return {{"error", body}};
}

}  // namespace

HttpResponse error_response(const std::exception& error, Dialect dialect) {
  HttpResponse response{status_of(error)};
  if (dialect == Dialect::openai && response.status == 422) response.status = 400;
  response.body = to_text(dialect == Dialect::uploads ? Json{{"ok", false}, {"error", error.what()}}
                          : dialect == Dialect::openai ? openai_body(error, response.status)
                                                       : typesafe_body(error, response.status));
  if (response.status == kOverloaded) response.headers.emplace_back("Retry-After", "1");
  if (response.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

}  // namespace sayso
