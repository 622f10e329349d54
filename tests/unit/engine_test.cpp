// The same-bits promise on a whole model, and the arithmetic of answers.
#include <gtest/gtest.h>

#include <ranges>

#include "runtime/runner.h"
#include "scorers/prompt/readout.h"
#include "support.h"

namespace sayso::test {
namespace {

constexpr Index kVocabulary = 50;

Checkpoint tiny_qwen3(RandomTensors& tensors) {
  Checkpoint model;
  model.format = Checkpoint::Format::safetensors;
  model.metadata = {
      {"model_type", "qwen3"},    {"num_hidden_layers", 2},         {"hidden_size", 96},
      {"intermediate_size", 160}, {"num_attention_heads", 6},       {"num_key_value_heads", 2},
      {"head_dim", 32},           {"max_position_embeddings", 512}, {"tie_word_embeddings", true}};
  const auto add = [&](const std::string& name, Index rows, Index width) {
    model.tensors[name + ".weight"] = tensors.matrix(rows, width, rows == 1 ? 1.0F : 0.15F);
  };
  add("model.embed_tokens", kVocabulary, 96);
  add("model.norm", 1, 96);
  for (const std::string layer : {"model.layers.0.", "model.layers.1."}) {
    for (const char* name : {"input_layernorm", "post_attention_layernorm"}) {
      add(layer + name, 1, 96);
    }
    for (const char* name : {"self_attn.q_norm", "self_attn.k_norm"}) add(layer + name, 1, 32);
    for (const char* name : {"self_attn.k_proj", "self_attn.v_proj"}) add(layer + name, 64, 96);
    for (const char* name : {"mlp.gate_proj", "mlp.up_proj"}) add(layer + name, 160, 96);
    add(layer + "self_attn.q_proj", 192, 96);
    add(layer + "self_attn.o_proj", 96, 192);
    add(layer + "mlp.down_proj", 96, 160);
  }
  return model;
}

std::vector<Reading> run(Runner& runner, const std::vector<std::vector<Token>>& prompts,
                         bool alone) {
  auto plan = std::make_shared<Plan>();
  for (const std::vector<Token>& prompt : prompts) {
    plan->read(plan->extend(Plan::kRoot, prompt), {3, 1, 4}, Plan::Scope::log_total);
  }
  return runner.submit(plan, {}, alone).get().readings;
}

TEST(SameBits, RandomTreesEqualEachPromptAloneInAnyOrderOnAnyThreads) {
  RandomTensors tensors(2);
  const Checkpoint model = tiny_qwen3(tensors);
  const std::vector<std::vector<Token>> presets = {{0, 5, 6}};
  EngineOptions options;
  options.cache_dir = testing::TempDir() + "sayso-same-bits";
  options.threads = 1;
  std::filesystem::remove_all(options.cache_dir);
  Runner single(model, options, presets, 0);
  options.threads = 2;
  options.slice = 45;
  options.memory =
      400 * single.info().cache_bytes / single.info().cache_tokens;  // trees run in waves
  Runner shared(model, options, presets, 0);
  std::filesystem::remove_all(options.cache_dir);

  for (int tree = 0; tree < 25; ++tree) {
    std::vector<std::vector<Token>> prompts = {presets[0]};
    for (Index branches = 1 + tensors.below(14); branches > 0; --branches) {
      std::vector<Token> prompt = prompts[tensors.below(std::ssize(prompts))];
      prompt.resize(std::min<Index>(200, tensors.below(std::ssize(prompt) + 1) +
                                             tensors.below(2) * std::ssize(prompt)),
                    0);
      for (Index n = 1 + tensors.below(140); n > 0; --n) {
        prompt.push_back(static_cast<Token>(tensors.below(kVocabulary)));
      }
      prompts.push_back(prompt);
    }
    std::shuffle(prompts.begin(), prompts.end(), std::mt19937(tree));
    const std::vector<Reading> cold = run(shared, prompts, false);
    const std::vector<Reading> warm = run(shared, {prompts.rbegin(), prompts.rend()}, false);
    for (std::size_t i = 0; i < prompts.size(); ++i) {
      const Reading alone = run(single, {prompts[i]}, true)[0];
      for (const Reading& other : {cold[i], warm[prompts.size() - 1 - i]}) {
        ASSERT_EQ(other.logits, alone.logits) << tree;
        ASSERT_EQ(other.log_total, alone.log_total) << tree;
      }
    }
  }
}

TEST(Confidence, FollowsTheHostedFormulas) {
  const std::tuple<std::vector<double>, double, double, double> cases[] = {
      {{0.25, 0.75}, 0.5, 0.5, 0.75},        {{0.1, 0.2, 0.7}, 0.55, 0.4, 1.6},
      {{0.5, 0, 0.5}, 0.25, 0, 1},           {{0.05, 0.25, 0.6, 0.1}, 1.4 / 3, 0.55, 1.75},
      {{0.7, 0.1, 0.1, 0.1}, 0.6, 0.4, 0.6}, {{1}, 1, 1, 0}};
  for (const auto& [p, choice, score, level] : cases) {
    EXPECT_NEAR(confidence(QuestionType::choice, p), choice, 1e-12);
    EXPECT_NEAR(confidence(QuestionType::score, p), score, 1e-12);
    EXPECT_NEAR(expected_level(p), level, 1e-12);
  }
  const std::vector<double> halves = {0.5, 0.5, 0, 0};
  EXPECT_NEAR(confidence(QuestionType::choice, halves, ConfidenceRule::entropy), 0.5, 1e-12);
  EXPECT_EQ(confidence(QuestionType::choice, halves, ConfidenceRule::top), 0.5);
}

TEST(Readout, ContinuationsPayForACommonStartOnce) {
  Plan plan;
  const std::vector<std::vector<Token>> labels = {{9, 1, 5}, {9, 1, 6}, {9, 2}};
  const Readout readout(plan, plan.extend(Plan::kRoot, std::vector{7}), labels, false, false,
                        {kAllLayers, Plan::kRoot});
  EXPECT_EQ(plan.tokens(), 3);  // 7, 9 and 1: a last token is only ever a candidate
  const std::vector<Reading> readings = {{{1, 2}, 0, {}}, {{3, 4}, 10, {}}};
  EXPECT_EQ(readout.log_likelihoods(readings), (std::vector<double>{1 + 3 - 10, 1 + 4 - 10, 2}));
}

TEST(Readout, AtForksOnlyTheLabelsOwnTokensCompete) {
  Plan plan;
  const std::vector<std::vector<Token>> labels = {{1, 3, 5, 8}, {1, 3, 6}, {2, 4, 4, 4}};
  const Readout readout(plan, plan.extend(Plan::kRoot, std::vector{7}), labels, false, true,
                        {kAllLayers, Plan::kRoot});
  EXPECT_EQ(plan.tokens(), 3);  // 7, 1 and 3
  const std::vector<Reading> readings = {{{0, 0}, 0, {}}, {{9, 9 + std::log(3.0F)}, 0, {}}};
  const std::vector<double> p = softmax(readout.log_likelihoods(readings));
  for (const auto& [got, expected] : std::views::zip(p, std::array{0.125, 0.375, 0.5}))
    EXPECT_NEAR(got, expected, 1e-6);
}

}  // namespace
}  // namespace sayso::test
