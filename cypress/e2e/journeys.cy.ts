import { journeys, type Logins, type Step } from '../journeys';

/** Waits for the element that `pick` finds in the open dialog, or else in the page. */
function find(what: string, selector: string, pick: (element: HTMLElement) => boolean) {
  const found = ($body: JQuery) => {
    const $dialog = $body.find('dialog[open]');
    return ($dialog.length > 0 ? $dialog : $body.find('main')).find(selector).filter((_, element) => pick(element));
  };
  return cy
    .get('html[data-ready] body')
    .should(($body) => expect(found($body).length, what).to.be.greaterThan(0))
    .then(($body) => found($body).first());
}

const reads = (element: Element, text: string) => element.textContent?.trim() === text;

const field = (label: string) =>
  find(label, 'input, select, textarea', (element) => {
    const { ariaLabel, labels } = element as HTMLInputElement;
    return ariaLabel === label || [...(labels ?? [])].some((other) => reads(other, label));
  });

function follow(step: Step) {
  if ('visit' in step) return cy.visit(step.visit);
  if ('click' in step)
    return find(step.click, 'a, button:enabled:not([aria-disabled])', (element) => reads(element, step.click)).click();
  if ('fill' in step) return field(step.fill).clear().type(step.with, { parseSpecialCharSequences: false });
  if ('select' in step) return field(step.select).select(step.option);
  if ('tick' in step) return field(step.tick).check();
  if ('untick' in step) return field(step.untick).uncheck();
  if ('see' in step) return cy.get('main').should('contain.text', step.see);
  if ('sql' in step) return cy.task('sql', step);
  if ('query' in step) return cy.task('query', step).should('equal', step.gives);
  return cy.screenshot(step.look, { overwrite: true });
}

describe('the main journeys', () => {
  for (const [name, steps] of Object.entries(journeys)) {
    it(name, () => void cy.task<Logins>('logins').then((logins) => steps(logins).forEach((step) => void follow(step))));
  }
});
