#include "Command.h"

int main(int argc, char **argv) { return onnxopt::tool::runCommand(argc, argv); }
