"""What the model gets to see of a conversation, on every pair of protocols."""

import json

import pytest

from tests.exchange import spelling
from tests.exchange.driver import TRANSLATED, Route, assert_continues, every_client, every_pair, every_translation, send
from tests.exchange.spelling import PDF, PNG, assistant, in_order, of_type, request, system, user, within
from tests.support import requests, wire
from tests.support.samples import capture
from tests.support.script import Call
from tests.support.wire import PROTOCOLS

WITH_DEVELOPERS = [pair for pair in TRANSLATED if pair[0] in ("responses", "chat")]
WITH_TYPED_CONTENT = [pair for pair in TRANSLATED if pair[0] != "genai"]
WITH_RICH_RESULTS = [pair for pair in TRANSLATED if pair[0] != "chat"]


def prompted(client, prompt, *history):
    if client in ("chat", "genai"):
        return request(client, system(prompt), *history)
    return request(client, *history, **{"system" if client == "messages" else "instructions": prompt})


def prompt_of(body):
    if "input" in body:
        return body["instructions"]
    if "contents" in body:
        return requests.text({"systemInstruction": body["systemInstruction"]})
    first = body["messages"][0]
    return requests.text({"system": body.get("system") or (first if first["role"] == "system" else None)})


@every_pair
def test_the_system_prompt_and_each_turn_arrive_in_order_with_their_roles(client, upstream):
    outcome = send(client, prompted(client, "Be brief.", user("One?"), assistant("Two."), user("Three?")), upstream)
    sent = outcome.sent

    assert wire.model_of(outcome.result.sent[0].url, sent) == "upstream-model"
    assert prompt_of(sent) == "Be brief."
    assert (requests.text(sent, "user"), requests.text(sent, "assistant")) == ("One?\nThree?", "Two.")
    assert in_order(sent, "One?", "Two.", "Three?")


@pytest.mark.parametrize(("client", "upstream"), WITH_DEVELOPERS)
def test_all_the_leading_developer_messages_make_the_system_prompt(client, upstream):
    leading = [{"role": "developer", "content": words} for words in ("First.", "Second.")]

    assert prompt_of(send(client, request(client, leading, user("Hi.")), upstream).sent).split() == [
        "First.",
        "Second.",
    ]


@every_pair
def test_a_later_system_message_stays_in_place_so_hoisting_busts_no_cache(client, upstream):
    first = [user("One?"), system("Reminder A.")]
    earlier = send(client, prompted(client, "Be brief.", first), upstream).sent
    longer = prompted(client, "Be brief.", first, assistant("Two."), user("Three?"), system("Reminder B."))
    later = send(client, longer, upstream).sent

    assert in_order(later, "One?", "Reminder A.", "Two.", "Three?", "Reminder B.")
    assert prompt_of(later) == "Be brief."
    assert_continues(earlier, later)


@every_pair
@pytest.mark.parametrize("interjection", [user, system])
def test_a_message_that_follows_tool_results_is_not_lost(client, upstream, interjection):
    history = spelling.round_trip(client, Call("read"), Call("read"))

    sent = send(client, request(client, history, interjection("Also this."), tools=["read"]), upstream).sent

    assert in_order(sent, "Result 0.", "Result 1.", "Also this.")


@pytest.mark.parametrize("upstream", ["responses", "chat"])
@pytest.mark.parametrize("as_string", [False, True], ids=["blocks", "string"])
def test_the_billing_line_is_stripped_so_it_busts_no_cache(upstream, as_string):
    def sent_with(stamp):
        body, line = capture("claude-main"), f"x-anthropic-billing-header: cc_version=2.1; cch={stamp};"
        body["system"] = (
            f"{line}\nBe brief." if as_string else [spelling.text("messages", t) for t in (line, "Be brief.")]
        )
        return send("messages", body, upstream).sent

    assert sent_with("0a1b2") == sent_with("9f8e7")
    assert prompt_of(sent_with("0a1b2")) == "Be brief."


@pytest.mark.parametrize(("upstream", "stamp"), [("messages", ""), ("anthropic", " cch=0a1b2; cc_turn_index=3;")])
@pytest.mark.parametrize("as_string", [False, True], ids=["blocks", "string"])
def test_of_its_peers_only_anthropic_gets_the_billing_lines_changing_stamp(upstream, stamp, as_string):
    def system(stamp):
        texts = (f"x-anthropic-billing-header: cc_version=2.1;{stamp}", "Be brief. cch=stays")
        return "\n".join(texts) if as_string else [spelling.text("messages", text) for text in texts]

    body = spelling.request("messages", system=system(" cch=0a1b2; cc_turn_index=3;"))

    assert send("messages", body, upstream).sent["system"] == system(stamp)


@pytest.mark.parametrize("upstream", PROTOCOLS)
def test_a_responses_input_may_be_a_bare_string(upstream):
    assert requests.text(send("responses", {"model": "m", "input": "Hi."}, upstream).sent, "user") == "Hi."


@every_pair
def test_a_lone_surrogate_becomes_the_replacement_character(client, upstream):
    sent = send(client, request(client, user("cut \udc8d, whole \U0001f30a, escaped \\udc8d")), upstream).sent

    assert requests.text(sent) == "cut \ufffd, whole \U0001f30a, escaped \\udc8d"


@every_translation
def test_empty_messages_and_results_make_no_invalid_request(client, upstream):
    call = Call("read")
    history = [user("One?"), assistant(""), user([spelling.text(client, ""), spelling.text(client, "Two?")])]
    history += spelling.calls(client, call) + spelling.results(client, (call, ""))

    sent = send(client, request(client, history, tools=["read"]), upstream).sent

    assert in_order(sent, "One?", "Two?")
    assert requests.results(sent) == {call.id: ""}


@pytest.mark.parametrize(("client", "upstream"), [pair for pair in TRANSLATED if pair[0] != "messages"])
def test_a_conversation_of_one_system_message_is_still_a_valid_request(client, upstream):
    assert "Write a haiku." in requests.text(send(client, request(client, system("Write a haiku.")), upstream).sent)


@every_pair
@pytest.mark.parametrize("url", [None, "https://pictures.example/cat.png"], ids=["data", "url"])
def test_an_image_stays_an_image_between_its_texts(client, upstream, url):
    content = [spelling.text(client, "Before."), spelling.image(client, url), spelling.text(client, "After.")]

    sent = send(client, request(client, user(content)), upstream).sent

    assert spelling.image(upstream, url) in within(sent)
    assert in_order(sent, "Before.", url or PNG, "After.")


@pytest.mark.parametrize("upstream", ["messages", "chat"])
def test_an_image_in_a_leading_developer_message_is_shown_or_refused_but_never_lost(upstream):
    leading = {"role": "developer", "content": [spelling.text("responses", "Our logo:"), spelling.image("responses")]}

    outcome = send("responses", request("responses", leading, user("Describe it.")), upstream)

    assert outcome.refusal("unsupported_content") if outcome.error else PNG in json.dumps(outcome.sent)


@every_pair
def test_a_pdf_stays_a_document_with_its_name(client, upstream):
    content = [spelling.pdf(client), spelling.text(client, "Summarise.")]

    assert spelling.pdf(upstream) in within(send(client, request(client, user(content)), upstream).sent)


def test_a_document_by_url_goes_where_it_can_be_fetched_and_is_named_elsewhere():
    url = "https://papers.example/a.pdf"
    body = request("messages", user([{"type": "document", "source": {"type": "url", "url": url}}]))

    assert {"type": "input_file", "file_url": url} in within(send("messages", body, "responses").sent)
    assert f"A file ({url}) was left out" in json.dumps(send("messages", body, "chat").sent)


@pytest.mark.parametrize("upstream", ["responses", "chat"])
def test_text_documents_and_search_results_become_text_with_their_titles(upstream):
    source = {"type": "text", "media_type": "text/plain", "data": "Body A"}
    found = {"title": "Title B", "source": "https://b.example", "content": [spelling.text("messages", "Body B")]}
    content = [{"type": "document", "source": source, "title": "Title A"}, {"type": "search_result", **found}]

    sent = send("messages", request("messages", user(content)), upstream).sent

    assert in_order(sent, "Title A", "Body A", "Title B", "https://b.example", "Body B")


@every_pair
def test_parallel_calls_keep_their_arguments_and_results_that_come_out_of_order(client, upstream):
    first, second = Call("read", {"path": "a", "size": 2**70}), Call("edit", {"new_string": "", "path": "é"})
    history = spelling.calls(client, first, second) + spelling.results(client, (second, "B."), (first, "A."))

    sent = send(client, request(client, user("Hi."), history, tools=["read", "edit"]), upstream).sent

    assert requests.calls(sent) == [first, second]
    assert requests.results(sent) == {first.id: "A.", second.id: "B."}


@pytest.mark.parametrize("upstream", ["messages", "chat", "mistral"])
@pytest.mark.parametrize(
    "order",
    ["A remark a", "A user a", "A B a system b", "A B a remark b", "A user B a b", "A a a", "A a remark user a"],
)
def test_results_reach_their_calls_however_a_responses_client_interleaves_them(upstream, order):
    """Capitals are calls. Responses pairs by id alone, and takes more output for a call that goes on running."""
    made = {"A": Call("read"), "B": Call("read")}
    others = {"remark": assistant, "user": user, "system": system}
    history, words = [user("Hi.")], []
    for number, step in enumerate(order.split()):
        if step in made:
            history += spelling.calls("responses", made[step])
            continue
        words.append(said := f"Said {number}.")
        history += [others[step](said)] if step in others else spelling.results("responses", (made[step.upper()], said))

    sent = send("responses", request("responses", history, tools=["read"]), upstream).sent

    assert all(in_order(sent, said) for said in words)


@pytest.mark.parametrize("upstream", ["responses", "chat"])
def test_a_failed_result_says_so_where_results_have_no_error_flag(upstream):
    body = request("messages", spelling.round_trip("messages", Call("read")), tools=["read"])
    body["messages"][-1]["content"][0]["is_error"] = True

    assert requests.last_result(send("messages", body, upstream).sent) == "Error: Result 0."


@pytest.mark.parametrize(("client", "upstream"), WITH_RICH_RESULTS)
@pytest.mark.parametrize(("media", "data"), [(spelling.image, PNG), (spelling.pdf, PDF)], ids=["image", "pdf"])
def test_a_result_image_is_not_sent_as_text_nor_a_result_pdf_dropped(client, upstream, media, data):
    call = Call("read")
    history = spelling.calls(client, call) + spelling.results(
        client, (call, [spelling.text(client, "Stub."), media(client)])
    )

    sent = send(
        client, request(client, user("Hi."), history, tools=["read"]), Route(upstream, "cache_breakpoints = false")
    ).sent

    assert "Stub." in requests.last_result(sent)
    assert data not in requests.text(sent)
    assert media(upstream) in within(spelling.request(upstream, sent[spelling.HISTORY[upstream]][-1]))


@pytest.mark.parametrize("client", ["messages", "responses"])
@pytest.mark.parametrize("upstream", ["chat", "mistral"])
def test_the_result_images_of_a_batch_follow_its_tool_messages_in_one_user_message(client, upstream):
    made = [Call("look"), Call("look"), Call("look")]
    said = [[spelling.image(client)], "Nothing.", [spelling.image(client)]]
    history = spelling.calls(client, *made) + spelling.results(client, *zip(made, said, strict=True))

    sent = send(client, request(client, user("Hi."), history, tools=["look"]), upstream).sent

    assert all(requests.results(sent).values())
    assert (sent["messages"][-1]["role"], len(of_type(sent["messages"][-1], "image_url"))) == ("user", 2)


@pytest.mark.parametrize(("client", "upstream"), WITH_TYPED_CONTENT)
def test_unknown_content_becomes_labelled_text(client, upstream):
    outcome = send(client, request(client, user([{"type": "hologram", "caption": 'A "ship".'}])), upstream)

    assert requests.text(outcome.sent, "user") == '[Content of type `hologram`]\ncaption: A "ship".'
    assert "history.hologram" in outcome.noticed


@pytest.mark.parametrize(("client", "upstream"), WITH_TYPED_CONTENT)
def test_unknown_content_inside_a_result_stays_there(client, upstream):
    call = Call("read")
    history = spelling.calls(client, call) + spelling.results(client, (call, [{"type": "hologram"}]))

    assert "hologram" in requests.results(send(client, request(client, user("Hi."), history), upstream).sent)[call.id]


@every_client
@pytest.mark.parametrize("route", [Route("messages"), Route("responses"), Route("chat", search="responses")], ids=str)
@pytest.mark.parametrize("fields", [{"tools": 5}, {"tools": ["read"]}, {"stream": "yes"}, {"model": None}], ids=str)
def test_a_malformed_request_gets_400_and_goes_nowhere(client, route, fields):
    if client == "genai" and "tools" not in fields:
        fields = {"contents": None}  # its path names the model, and asks for the stream
    assert send(client, request(client) | fields, route).refusal("malformed_request")


@pytest.mark.parametrize("upstream", ["messages", "chat"])
def test_two_assistant_messages_in_a_row_do_not_run_together(upstream):
    body = request("responses", user("One?"), assistant("Checking"), assistant("Found it."), user("Two?"))

    assert requests.text(send("responses", body, upstream).sent, "assistant").split() == ["Checking", "Found", "it."]


@pytest.mark.parametrize("client", ["responses", "chat"])
@pytest.mark.parametrize("arguments", ['{"path": "cut', "[1]", ""])
def test_broken_arguments_in_the_history_reach_messages_as_an_object(client, arguments):
    body = request(client, spelling.round_trip(client, Call("read", arguments)), tools=["read"])

    [call] = requests.calls(send(client, body, "messages").sent)

    assert list(call.arguments.values()) == ([arguments] if arguments else [])


@pytest.mark.parametrize("upstream", ["messages", "chat"])
def test_a_file_is_not_passed_off_as_a_pdf_when_its_name_says_otherwise(upstream):
    file = {"type": "input_file", "filename": "notes.csv", "file_data": "YSxiCjEsMgo="}

    outcome = send("responses", request("responses", user([file])), upstream)

    assert outcome.refusal("unsupported_content") if outcome.error else "pdf" not in json.dumps(outcome.sent)


@pytest.mark.parametrize(("client", "upstream"), WITH_DEVELOPERS)
def test_an_earlier_refusal_is_replayed_as_what_the_model_said(client, upstream):
    refusal = assistant([{"type": "refusal", "refusal": "I cannot."}])

    assert (
        requests.text(send(client, request(client, user("One?"), refusal, user("Two?")), upstream).sent, "assistant")
        == "I cannot."
    )
