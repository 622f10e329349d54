/** @param {string} instructions */
const yesOrNo = (instructions) => ({ type: "noul", instructions });

/**
 * @param {string} instructions
 * @param {string[]} names
 */
const oneOf = (instructions, ...names) => ({
  type: "choice",
  instructions,
  criteria: Object.fromEntries(names.map((name) => [name, null])),
});

/**
 * @param {string} instructions
 * @param {string[]} criteria
 */
const scale = (instructions, ...criteria) => ({ type: "score", instructions, criteria });

const ticket = {
  state:
    "Since this morning our checkout page shows error 502 and no customer can pay. We are losing " +
    "orders by the minute. Please call me as soon as you can.",
  questions: {
    team: oneOf("Which team should take this?", "billing", "sales", "technical support"),
    outage: yesOrNo("Is a service down?"),
    urgency: scale("How urgent is it?", "Can wait", "This week", "Today", "Right now"),
    mentions: {
      type: "independent",
      instructions: "What does the message mention?",
      criteria: { call: "a phone call", refund: "a refund" },
    },
  },
};

const listing = {
  state:
    "To let from 1 March: a bright two-bedroom flat on the third floor, with a lift, five minutes " +
    "from the station. It is furnished, and has a balcony, a dishwasher and a washing machine. " +
    "Heating is by gas. Cats are welcome, but no dogs and no smoking. There is a bicycle shed, and " +
    "no parking. The rent is 1,150 a month plus bills, with a deposit of two months, for at least " +
    "a year. Write to the owner by email for a viewing; no agents, please.",
  questions: {
    offer: oneOf("Is it for rent or for sale?", "rent", "sale"),
    kind: oneOf("What kind of property is it?", "flat", "house", "room", "office"),
    bedrooms: oneOf("How many bedrooms does it have?", "one", "two", "three", "four"),
    floor: oneOf("Which floor is it on?", "ground", "first", "second", "third"),
    heating: oneOf("How is it heated?", "gas", "electricity", "oil", "wood"),
    start: oneOf("In which month is it available?", "January", "March", "June", "September"),
    contact: oneOf("How should one get in touch?", "email", "phone", "post"),
    advertiser: oneOf("Who placed the advertisement?", "the owner", "an agent"),
    furnished: yesOrNo("Is it furnished?"),
    lift: yesOrNo("Is there a lift?"),
    balcony: yesOrNo("Does it have a balcony?"),
    garden: yesOrNo("Does it have a garden?"),
    pool: yesOrNo("Is there a swimming pool?"),
    dishwasher: yesOrNo("Does it have a dishwasher?"),
    washer: yesOrNo("Does it have a washing machine?"),
    fireplace: yesOrNo("Does it have a fireplace?"),
    cats: yesOrNo("Are cats allowed?"),
    dogs: yesOrNo("Are dogs allowed?"),
    smoking: yesOrNo("Is smoking allowed?"),
    parking: yesOrNo("Is there parking for a car?"),
    bicycles: yesOrNo("Is there a place for bicycles?"),
    station: yesOrNo("Is it near a station?"),
    sea: yesOrNo("Does it have a sea view?"),
    bills: yesOrNo("Are bills included in the rent?"),
    deposit: yesOrNo("Is a deposit required?"),
    holiday: yesOrNo("Is it a holiday let?"),
    price: yesOrNo("Does it state the rent?"),
    light: yesOrNo("Is it described as bright?"),
  },
};

const hindi = {
  state: "मेरा पार्सल सोमवार को आना था, लेकिन अभी तक नहीं आया। कृपया मेरे पैसे वापस कर दीजिए।",
  questions: {
    विषय: oneOf("यह संदेश किस बारे में है?", "पार्सल", "पासवर्ड", "नौकरी"),
    वापसी: yesOrNo("क्या ग्राहक पैसे वापस माँग रहा है?"),
  },
};

const command = {
  state: { tool: "shell", command: "psql shop -c 'TRUNCATE orders'" },
  questions: {
    target: oneOf("What does the command act on?", "a database", "files", "the network"),
    destructive: yesOrNo("Would running it delete data?"),
  },
};

const german = {
  state: "Das Essen war ausgezeichnet, aber wir mussten eine Stunde darauf warten.",
  questions: {
    Lob: oneOf("Was lobt der Gast?", "das Essen", "den Preis", "die Musik"),
    Wartezeit: yesOrNo("Musste der Gast lange warten?"),
  },
};

export const PRESETS = [
  { name: "Support ticket", lang: "en", body: ticket },
  { name: "Flat to let, 28 fields", lang: "en", body: listing },
  { name: "An agent's command", lang: "en", body: command },
  { name: "Deutsch", lang: "de", body: german },
  { name: "हिन्दी", lang: "hi", body: hindi },
];
