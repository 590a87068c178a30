onnxopt_add_plugin(QuickGelu QuickGelu.cpp)
add_custom_target(example-plugins DEPENDS QuickGelu)
