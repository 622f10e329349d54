// The only other host that the site asks for anything. A mirror's address can take its place.
export const HUB = "https://huggingface.co";
