sayso_layer(rows
  SOURCES columns.cpp csv.cpp encoding.cpp header.cpp lines.cpp row_reader.cpp row_writer.cpp
  USES sayso_wire)
