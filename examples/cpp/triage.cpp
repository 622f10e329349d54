// triage MODEL TEXT
#include <sayso/engine.h>
#include <sayso/hub.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    sayso::Engine engine(sayso::fetch_model(argv[1]));
    const sayso::Question team{"team",
                               sayso::QuestionType::choice,
                               "Which team should take this?",
                               {{"billing"}, {"sales"}, {"technical support"}}};
    const sayso::Reply reply = engine.decide({argv[2], {team}});
    const std::vector<double>& probabilities = reply.answers[0].probabilities;
    const auto top = sayso::top_option(probabilities);
    std::cout << team.options[top].name << ' ' << probabilities[top] << '\n';
  } catch (const sayso::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
