"""What only real weights can show: int8's drift."""

import numpy as np
import pytest
from harness import DEFAULT, LARGE, MEDIUM, choice, score, serving

STATES = [
    "I was charged twice for the same subscription this month.",
    "The export button does nothing when I click it.",
    "Could you add a dark theme some day? No rush.",
    "This is the third time I have written and I am furious.",
    "Thanks so much, all sorted now.",
    "Do you have a discount for schools with 200 seats?",
    "My parcel was due on Monday and there is no sign of it.",
    "We lost a day of data after last night's upgrade.",
    "Please close my account and delete everything.",
    "Bonjour, je voudrais annuler ma commande.",
    "The striker scored twice in the final ten minutes.",
    "Parliament passed the budget after a long debate.",
    "A moving, beautifully acted film, if a little long.",
    "WIN a FREE phone!!! Click here to claim your prize",
    "The patient has had a fever and a cough for three days.",
    "sudo rm -rf /var/log/*",
    "Shares fell four percent after the profit warning.",
    "The hotel was clean, but the street was noisy all night.",
    "Can we move tomorrow's meeting to half past two?",
    {"sensor": "boiler 4", "temperature": 112, "limit": 95},
]
YES_OR_NO = [
    "Is it urgent?",
    "Is it about money?",
    "Is the writer upset?",
    "Is it a question?",
    "Does it need a reply?",
]
CHOICES = {
    "What is the tone?": "angry calm happy",
    "Who wrote it?": "customer journalist machine",
    "What is it?": "complaint news request spam",
}
SCALES = {
    "How serious is it?": "Trivial Minor Major Critical",
    "How polite is it?": "Rude Neutral Polite",
}
QUESTIONS = (
    {text: {"type": "noul", "instructions": text} for text in YES_OR_NO}
    | {text: choice("", names.split(), text)["questions"]["q"] for text, names in CHOICES.items()}
    | {text: score("", levels.split(), text)["questions"]["q"] for text, levels in SCALES.items()}
)


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (MEDIUM, 0.025),
        *(pytest.param(name, 0.02, marks=pytest.mark.slow) for name in (LARGE, DEFAULT)),
    ],
)
def test_int8_stays_close_to_float32(model, limit):
    def distributions(precision):
        with serving(model, "--precision", precision) as server:
            replies = [server.answers({"state": state, "questions": QUESTIONS}) for state in STATES]
        return [
            np.array(list(a["probabilities"].values()) if "probabilities" in a else [a["noul"]])
            for reply in replies
            for a in reply.values()
        ]

    drift = [
        np.abs(a - b).max()
        for a, b in zip(distributions("int8"), distributions("f32"), strict=True)
    ]
    print(f"{model}: mean drift {np.mean(drift):.4f}, largest {max(drift):.3f}")
    assert len(drift) >= 200 and np.mean(drift) <= limit
