import pytest

from unstuck.core.language.xpaths import words_in_xpath


@pytest.mark.parametrize(
    "xpath",
    [
        "//button[contains(., 'Due date')]",
        '(//form//*[normalize-space(text()) = "Due date"])[1]',
        "//input[@value='Due date']",
        "//span[text()='Due date']/ancestor::button",
        "//button[.//span[.='Due date']]",
        "//label[.='Due date:']/following::input[1]",
        "//label[contains(text(),'Due date')]/../div/textarea",
        "//input[@id=//label[.='Due date *']/@for]",
        "//div[label[.='Due date']]//select",
    ],
)
def test_the_words_of_an_element_or_of_its_label_are_found(xpath):
    assert words_in_xpath(xpath) == "Due date"


@pytest.mark.parametrize(
    "xpath",
    [
        "//tr[td='A-1']//button[.='Refund']",
        "//tr[td[.='A-1']]//button",
        "//td[.='A-1']/following::button[1]",
        "//tr[3]//button[.='Refund']",
        "(//button[.='Refund'])[2]",
        "//label[.='Phone']/following::input[2]",
        "//button[@id='Refund']",
        "//button[not(.='Refund')]",
        "",
    ],
)
def test_an_xpath_that_says_more_than_a_name_has_no_words(xpath):
    assert words_in_xpath(xpath) == ""
