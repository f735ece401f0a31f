import { createServer, type Server } from 'node:http';
import { json } from 'node:stream/consumers';
import { LoopbackModel } from './loopback-model';

export const DELEGATE = 'Ask a subagent to count the pears.';
export const DELEGATED = 'Count the pears in the north row.';
export const USAGE = { input_tokens: 50, output_tokens: 9, total_tokens: 59 };

/** Speaks OpenAI's streamed responses on loopback. Told to `DELEGATE`, it starts a subagent. */
export class CodexModel extends LoopbackModel {
  /** The conversation that came with each request. */
  readonly inputs: string[] = [];
  protected readonly server: Server = createServer(async (request, response) => {
    if (request.url !== '/v1/responses') return response.writeHead(404).end();
    const { input } = (await json(request)) as { input: object[] };
    const id = `r${this.inputs.push(JSON.stringify(input))}`;
    const events = [
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item: this.answer(id, JSON.stringify(input.at(-1))) },
      { type: 'response.completed', response: { id, usage: USAGE } },
    ];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
  });

  private answer(id: string, last: string): object {
    if (!last.includes(DELEGATE))
      return { type: 'message', id, role: 'assistant', content: [{ type: 'output_text', text: `Reply ${id}.` }] };
    const call = {
      name: 'spawn_agent',
      namespace: 'multi_agent_v1',
      arguments: JSON.stringify({ message: DELEGATED }),
    };
    return { type: 'function_call', call_id: id, ...call };
  }
}
