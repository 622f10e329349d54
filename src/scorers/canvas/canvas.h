#pragma once

#include <memory>
#include <random>

#include "scorers/canvas/sheet.h"
#include "scorers/prompt/plan_writer.h"

// A diffusion model answers in one step: its reply is laid out on a canvas with noise in each
// answer's place, and the labels' logits are read there. Questions on one canvas see each other.
namespace sayso {

class CanvasRead {
 public:
  struct Model {
    const Tokenizer& tokenizer;
    const ChatFormat& format;
    const Wording& wording;
    std::span<const std::string> codes;  // see find_letter_codes
    Index vocabulary;
    Index widest;  // in tokens, of a canvas
    std::shared_ptr<const PromptMedia> media;
  };

  // Lays the questions out in chunks that each fit a canvas. `request` must outlive this.
  CanvasRead(const Request& request, const Settings& settings, const Model& model,
             const TokenLimits& limits);

  // The reads that are still wanted, or an empty plan. Give its readings to collect().
  [[nodiscard]] std::shared_ptr<Plan> next_plan();
  void collect(std::span<const Reading> readings);

  void count_tokens(Reply& reply) const;
  void list_reads(const Plan& plan, std::span<const Reading> readings, Reply& reply) const;
  void answer(Reply& reply) const;

 private:
  struct Slot {
    Decision decision;
    Index position = 0;                           // on the canvas
    std::vector<Token> labels = {};               // by option
    std::vector<std::vector<double>> reads = {};  // of probabilities
    double label_mass = 0;                        // summed over those
  };
  struct Chunk {
    Index first;  // its first answer slot
    Index end;
    std::vector<Token> prompt = {};
    std::vector<Token> canvas = {};
    Index reads = 0;  // planned so far
  };

  [[nodiscard]] std::vector<Token> reply_tokens(Index first, Index end, Index changed,
                                                Index label) const;
  void cut_into_chunks(Index widest);
  void find_slot(const Chunk& chunk, Index index);
  void write_prompts(const TokenLimits& limits);
  [[nodiscard]] Index reads_wanted(const Chunk& chunk) const;
  [[nodiscard]] std::string name_of(const Slot& slot) const;
  [[nodiscard]] CanvasChunk describe(const Chunk& chunk) const;

  const Request& request_;
  Model model_;
  double temperature_;
  std::vector<Slot> slots_;
  Sheet sheet_;
  std::vector<Token> head_;  // of every canvas
  std::vector<Chunk> chunks_;
  std::vector<Index> pending_;  // the slot of each read of the last plan
};

}  // namespace sayso
