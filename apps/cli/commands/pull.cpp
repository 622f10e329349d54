#include "cli/commands/commands.h"
#include "frontend/model_options.h"
#include "frontend/terminal.h"

namespace sayso::cli {
namespace {

class Pull final : public Command {
 public:
  Pull() : Command("pull", "Download a model, or its newest revision, and print its path") {
    source_.declare(options);
    options.positional("name", "NAME", name_, "The model, in place of --model");
  }

  int run() override {
    if (!name_.empty()) source_.names.model = name_;
    print(source_.store().pull(source_.names).string() + "\n");
    return 0;
  }

 private:
  ModelSource source_;
  std::string name_;
};

}  // namespace

std::unique_ptr<Command> make_pull() {
  return std::make_unique<Pull>();
}

}  // namespace sayso::cli
