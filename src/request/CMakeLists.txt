sayso_layer(request
  SOURCES field.cpp labels.cpp question.cpp settings.cpp state.cpp summaries.cpp validate.cpp
  USES sayso_text)
