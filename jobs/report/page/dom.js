// Every text reaches the page as a text node, so a road's name can never be markup.
const byId = (id) => document.getElementById(id);
const words = (name) => name.replaceAll("_", " ");
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const count = (number) => Math.round(number).toLocaleString("en");
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const dot = (colour) => make("i", { className: "dot", style: `background: ${colour}` });
const row = (name, value) => make("div", { className: "row" }, make("span", {}, name), make("b", {}, value));
