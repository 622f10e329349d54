"""What only real weights can show: int8's drift, and that the defaults answer sensibly."""

import numpy as np
import pytest
from harness import DEFAULT, MEDIUM, ROOT, TICKET, choice, noul, output_of, score, serving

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
    ("model", "limit"), [(MEDIUM, 0.025), pytest.param(DEFAULT, 0.02, marks=pytest.mark.slow)]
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


@pytest.fixture(scope="module")
def answer():
    with serving(DEFAULT) as server:
        yield lambda request: server.answers(request)["q"]


def test_the_demo():
    answers = output_of("ask", ROOT / "examples/ticket.json")["answers"]
    assert answers["department"]["choice"] == "technical"
    assert answers["outage"]["noul"] > 0.8 and answers["severity"]["score"] > 2


def test_the_model_can_write_the_demos_answers():
    report = output_of("bench", "--input", ROOT / "examples/ticket.json", "--repeats", 1, "--json")
    assert report["modes"]["generated"]["valid"] == 1 and report["largest_probability_gap"] == 0
    assert report["questions"] == len(TICKET["questions"])


@pytest.mark.parametrize("scoring", ["auto", "letters", "json"])
def test_plain_evidence_wins(answer, scoring):
    request = choice(
        "The door is green.", ["red", "green", "blue"], "What colour is the door?", scoring=scoring
    )
    assert answer(request)["probabilities"]["green"] > 0.6


def test_negation(answer):
    question = "Does the writer want the permit renewed?"
    assert (
        answer(noul("Renew my permit.", question))["noul"]
        > 0.5
        > answer(noul("Do not renew my permit.", question))["noul"]
    )


@pytest.mark.parametrize(
    ("count", "number"), [(5, 2), (12, 12), (27, 27), (53, 31), (255, 255), (255, 137)]
)
@pytest.mark.parametrize("described", [False, True])
def test_one_of_many_similar_options_is_found(answer, count, number, described):
    options = {f"bin_{i:03}": f"shelf {i}" if described else None for i in range(1, count + 1)}
    request = choice(
        f"The spare fuses are in bin_{number:03}.", options, "Where are the spare fuses?"
    )
    assert answer(request)["choice"] == f"bin_{number:03}"


@pytest.mark.parametrize(
    ("question", "levels", "lowest", "highest"),
    [
        (
            "How wet is the towel?",
            ["dry", "damp", "soaked"],
            "The towel is bone dry.",
            "The towel is soaked through.",
        ),
        (
            "How large is the damage?",
            ["No damage", "A scratch", "A dent", "Destroyed"],
            "The car has no damage.",
            "The car was destroyed.",
        ),
        (
            "How good is the product?",
            ["Awful", "Poor", "Okay", "Good", "Excellent"],
            "It broke on day one. Awful.",
            "Excellent in every way.",
        ),
        (
            "How many stars does the guest give?",
            ["1", "2", "3", "4", "5"],
            "I give it 1 star.",
            "I give it 5 stars.",
        ),
        (
            "How strong is the pain?",
            [str(n) for n in range(11)],
            "The pain is 0 out of 10.",
            "The pain is 10 out of 10.",
        ),
    ],
)
def test_both_ends_of_a_scale_are_reached(answer, question, levels, lowest, highest):
    tops = [
        np.argmax(list(answer(score(state, levels, question))["probabilities"].values()))
        for state in (lowest, highest)
    ]
    assert tops == [0, len(levels) - 1]


@pytest.mark.parametrize(
    ("state", "question", "options"),
    [
        ("दरवाज़े का रंग हरा है।", "दरवाज़े का रंग क्या है?", ["हरा", "लाल", "नीला"]),
        ("கதவின் நிறம் பச்சை.", "கதவின் நிறம் என்ன?", ["பச்சை", "சிவப்பு", "நீலம்"]),
        ("দরজার রং সবুজ।", "দরজার রং কী?", ["সবুজ", "লাল", "নীল"]),
    ],
)
def test_indic_scripts(answer, state, question, options):
    for right in options:
        assert (
            answer(choice(state.replace(options[0], right), options, question))["choice"] == right
        )
