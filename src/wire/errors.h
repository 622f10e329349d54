#pragma once

#include <exception>

#include "wire/http.h"

namespace sayso {

// Whose conventions a route's errors follow.
enum class Dialect { typesafe, openai, uploads };

HttpResponse error_response(const std::exception& error, Dialect dialect);

}  // namespace sayso
