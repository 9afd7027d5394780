import http from 'node:http';
import { text } from 'node:stream/consumers';
import { listen } from './system.mjs';

export const TOKEN = 'ghs_standIn4Tests8Only2Token';
export const BOT = { login: 'github-actions[bot]' };

/**
 * A stand-in for the part of GitHub's API that the action uses, for pull request 1 of acme/shop. It has the paths of
 * GitHub Enterprise Server. A test may set `intercept(route, serve)` to answer or disturb a request.
 */
export async function startGitHub(pull) {
  let nextId = 1;
  const github = {
    comments: [],
    reviewComments: [],
    writes: [],
    add(body, user = BOT) {
      const id = nextId++;
      github.comments.push({ id, body, user, html_url: `https://github.test/acme/shop/pull/1#issuecomment-${id}` });
      return github.comments.at(-1);
    },
  };

  function serve(route, url, input) {
    const index = github.comments.findIndex(({ id }) => route.endsWith(`/issues/comments/${id}`));
    const page = (items) => {
      const [size, number] = [
        Number(url.searchParams.get('per_page') ?? 30),
        Number(url.searchParams.get('page') ?? 1),
      ];
      url.searchParams.set('page', number + 1);
      return [
        200,
        items.slice((number - 1) * size, number * size),
        number * size < items.length ? { link: `<${url}>; rel="next"` } : {},
      ];
    };
    if (route === 'POST /api/graphql') return [200, { data: { viewer: BOT } }];
    if (route === 'GET /pulls/1') return [200, pull];
    if (route === 'GET /issues/1/comments') return page(github.comments);
    if (route === 'GET /pulls/1/comments') return page(github.reviewComments);
    if (github.readOnly) return [403, { message: 'Resource not accessible by integration' }];
    if (input.body?.length > 65_536) return [422, { message: 'Body is too long' }];
    github.writes.push(route);
    if (route === 'POST /issues/1/comments') return [201, github.add(input.body)];
    if (route === 'POST /pulls/1/comments') return [201, github.reviewComments[github.reviewComments.push(input) - 1]];
    if (index >= 0 && route.startsWith('PATCH')) return [200, Object.assign(github.comments[index], input)];
    if (index >= 0 && route.startsWith('DELETE')) return [200, github.comments.splice(index, 1)];
    return [404, { message: 'Not Found' }];
  }

  const server = http.createServer(async (request, response) => {
    const url = new URL(request.url, `http://${request.headers.host}`);
    const route = `${request.method} ${url.pathname.replace('/api/v3/repos/acme/shop', '')}`;
    const input = JSON.parse((await text(request)) || '{}');
    const normal = () =>
      request.headers.authorization?.endsWith(TOKEN) ? serve(route, url, input) : [401, { message: 'Bad credentials' }];
    const answer = github.intercept?.(route, normal) ?? normal();
    if (answer === 'reset') request.socket.destroy();
    else if (answer !== 'hang')
      response
        .writeHead(answer[0], { 'content-type': 'application/json', ...answer[2] })
        .end(JSON.stringify(answer[1]));
  });
  github.url = `http://127.0.0.1:${await listen(server)}`;
  return github;
}
